GRANT SELECT, INSERT, UPDATE, DELETE ON grants, revocations, erasures, links, flows, confirmations TO :"role";
GRANT SELECT, INSERT, UPDATE, DELETE ON registrations TO :"role";
