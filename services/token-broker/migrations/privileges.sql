GRANT SELECT, INSERT, UPDATE, DELETE ON grants, revocations, links, flows, confirmations TO :"role";
