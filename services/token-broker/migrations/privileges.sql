GRANT SELECT, INSERT, UPDATE, DELETE ON grants, links, flows, confirmations TO :"role";
