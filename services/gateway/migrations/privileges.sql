GRANT SELECT, INSERT, UPDATE, DELETE
    ON users, clients, client_assertions, authorizations, connections, access_tokens,
       refresh_replies, revocations, tasks
    TO :"role";
