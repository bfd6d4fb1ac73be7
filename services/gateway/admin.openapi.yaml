openapi: 3.1.0
info:
  title: Tenantgate admin
  version: "1"
  description: |
    Served on the gateway's internal listener, if it has TENANTGATE_ADMIN_KEY. That key can do all of
    this for every tenant, so call it from your own server, which decides who may ask.

    Percent-encode each id in a path. An unknown, repeated or empty query parameter is refused. Each
    change is audited in its own transaction, and holds on every replica within a second.
servers:
  - url: http://localhost:8081
security:
  - adminKey: []

paths:
  /admin/openapi.yaml:
    get:
      operationId: get_description
      summary: This file.
      responses:
        "200":
          description: The description.
          content: {application/yaml: {schema: {type: string}}}
        default: {$ref: "#/components/responses/Error"}

  /admin/switches:
    get:
      operationId: list_switches
      summary: Lists kill switches and suspensions, oldest first.
      parameters:
        - {name: kind, in: query, schema: {$ref: "#/components/schemas/SwitchKind"}}
        - $ref: "#/components/parameters/cursor"
        - $ref: "#/components/parameters/limit"
      responses:
        "200":
          description: A page.
          content:
            application/json:
              schema:
                type: object
                required: [switches]
                additionalProperties: false
                properties:
                  switches: {type: array, items: {$ref: "#/components/schemas/Switch"}}
                  next_cursor: {$ref: "#/components/schemas/NextCursor"}
        default: {$ref: "#/components/responses/Error"}

  /admin/switches/{kind}/{target}:
    parameters:
      - {name: kind, in: path, required: true, schema: {$ref: "#/components/schemas/SwitchKind"}}
      - name: target
        in: path
        required: true
        description: An id, or a tool's or a backend's name. A user may also be `subject:SUBJECT` or `email:ADDRESS`.
        schema: {type: string, maxLength: 512}
      - $ref: "#/components/parameters/endpoint"
      - $ref: "#/components/parameters/actor"
    put:
      operationId: set_switch
      summary: Stops the target's calls, and a user's, tenant's or client's new connections.
      description: Nobody is signed out. Setting it again replaces the reason.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [reason]
              additionalProperties: false
              properties:
                reason: {type: string, minLength: 1, maxLength: 500, description: Only admins see it.}
      responses:
        "200":
          description: The switch.
          content: {application/json: {schema: {$ref: "#/components/schemas/Switch"}}}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: lift_switch
      summary: Lifts a switch, which restores service.
      responses:
        "204": {description: It is lifted.}
        default: {$ref: "#/components/responses/Error"}

  /admin/quarantines:
    get:
      operationId: list_quarantines
      summary: Lists what MCP servers have changed since it was locked, oldest first.
      parameters:
        - {name: backend, in: query, schema: {type: string}}
        - $ref: "#/components/parameters/cursor"
        - $ref: "#/components/parameters/limit"
      responses:
        "200":
          description: A page.
          content:
            application/json:
              schema:
                type: object
                required: [quarantines]
                additionalProperties: false
                properties:
                  quarantines: {type: array, items: {$ref: "#/components/schemas/Quarantine"}}
                  next_cursor: {$ref: "#/components/schemas/NextCursor"}
        default: {$ref: "#/components/responses/Error"}

  /admin/quarantines/{quarantine}:
    parameters:
      - {name: quarantine, in: path, required: true, schema: {type: string, format: uuid}}
      - $ref: "#/components/parameters/actor"
    delete:
      operationId: release_quarantine
      summary: Ends a quarantine. If the definition still differs from the lock, the next check begins another.
      responses:
        "204": {description: It is released.}
        default: {$ref: "#/components/responses/Error"}

  /admin/backends/{backend}/quarantines:
    parameters:
      - {name: backend, in: path, required: true, schema: {type: string, maxLength: 512}}
      - $ref: "#/components/parameters/actor"
    delete:
      operationId: release_backend
      summary: Ends all of a backend's quarantines, with an event for each.
      responses:
        "200":
          description: How many this request ended.
          content:
            application/json:
              schema:
                type: object
                required: [released]
                additionalProperties: false
                properties: {released: {type: integer}}
        default: {$ref: "#/components/responses/Error"}

  /admin/tenants:
    get:
      operationId: list_policies
      summary: Lists the tenants that have a policy, oldest first.
      parameters:
        - $ref: "#/components/parameters/cursor"
        - $ref: "#/components/parameters/limit"
      responses:
        "200":
          description: A page.
          content:
            application/json:
              schema:
                type: object
                required: [tenants]
                additionalProperties: false
                properties:
                  tenants: {type: array, items: {$ref: "#/components/schemas/Policy"}}
                  next_cursor: {$ref: "#/components/schemas/NextCursor"}
        default: {$ref: "#/components/responses/Error"}

  /admin/tenants/{tenant}:
    parameters:
      - $ref: "#/components/parameters/tenant"
      - $ref: "#/components/parameters/endpoint"
      - $ref: "#/components/parameters/actor"
    get:
      operationId: get_policy
      summary: Shows a tenant's policy. One that has none has agents on, for any client.
      responses:
        "200": {$ref: "#/components/responses/Policy"}
        default: {$ref: "#/components/responses/Error"}
    put:
      operationId: set_policy
      summary: Changes a tenant's policy. What is not given stays as it is.
      description: It holds at consent and on every call. It cannot lift a switch on the tenant.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              minProperties: 1
              additionalProperties: false
              properties:
                agents: {$ref: "#/components/schemas/Agents"}
                clients: {$ref: "#/components/schemas/Clients"}
      responses:
        "200": {$ref: "#/components/responses/Policy"}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: reset_policy
      summary: Deletes a tenant's policy.
      responses:
        "204": {description: It has none now.}
        default: {$ref: "#/components/responses/Error"}

  /admin/tenants/{tenant}/audit:
    get:
      operationId: list_tenant_events
      summary: Lists a tenant's events, newest first, with only what is safe to show to that tenant.
      parameters:
        - $ref: "#/components/parameters/tenant"
        - $ref: "#/components/parameters/endpoint"
        - $ref: "#/components/parameters/userId"
        - $ref: "#/components/parameters/subject"
        - $ref: "#/components/parameters/email"
        - $ref: "#/components/parameters/clientId"
        - $ref: "#/components/parameters/connectionId"
        - $ref: "#/components/parameters/tool"
        - $ref: "#/components/parameters/action"
        - $ref: "#/components/parameters/outcome"
        - $ref: "#/components/parameters/since"
        - $ref: "#/components/parameters/until"
        - $ref: "#/components/parameters/cursor"
        - $ref: "#/components/parameters/eventLimit"
      responses:
        "200":
          description: A page.
          content:
            application/json:
              schema:
                type: object
                required: [events]
                additionalProperties: false
                properties:
                  events:
                    type: array
                    items: {$ref: "#/components/schemas/TenantEvent", unevaluatedProperties: false}
                  next_cursor: {$ref: "#/components/schemas/NextCursor"}
        default: {$ref: "#/components/responses/Error"}

  /admin/tenants/{tenant}/connections:
    get:
      operationId: list_tenant_connections
      summary: Lists a tenant's live connections, oldest first.
      parameters:
        - $ref: "#/components/parameters/tenant"
        - $ref: "#/components/parameters/endpoint"
        - $ref: "#/components/parameters/cursor"
        - $ref: "#/components/parameters/limit"
      responses:
        "200": {$ref: "#/components/responses/Connections"}
        default: {$ref: "#/components/responses/Error"}

  /admin/tenants/{tenant}/connections/{connection}:
    delete:
      operationId: revoke_tenant_connection
      summary: Ends one of a tenant's connections. Another tenant's gives a 404.
      parameters:
        - $ref: "#/components/parameters/tenant"
        - $ref: "#/components/parameters/connection"
        - $ref: "#/components/parameters/endpoint"
        - $ref: "#/components/parameters/actor"
      responses:
        "204": {description: It has ended.}
        default: {$ref: "#/components/responses/Error"}

  /admin/tenants/{tenant}/revoke:
    post:
      operationId: revoke_tenant
      summary: Ends all of a tenant's connections.
      parameters:
        - $ref: "#/components/parameters/tenant"
        - $ref: "#/components/parameters/endpoint"
        - $ref: "#/components/parameters/actor"
      responses:
        "200": {$ref: "#/components/responses/Revoked"}
        default: {$ref: "#/components/responses/Error"}

  /admin/users:
    get:
      operationId: list_users
      summary: Lists or finds the people who have signed in, oldest first.
      parameters:
        - $ref: "#/components/parameters/subject"
        - $ref: "#/components/parameters/email"
        - $ref: "#/components/parameters/cursor"
        - $ref: "#/components/parameters/limit"
      responses:
        "200":
          description: A page.
          content:
            application/json:
              schema:
                type: object
                required: [users]
                additionalProperties: false
                properties:
                  users: {type: array, items: {$ref: "#/components/schemas/User"}}
                  next_cursor: {$ref: "#/components/schemas/NextCursor"}
        default: {$ref: "#/components/responses/Error"}

  /admin/users/{user}:
    parameters:
      - $ref: "#/components/parameters/user"
      - $ref: "#/components/parameters/actor"
    get:
      operationId: get_user
      summary: Shows a user. To suspend one, set a switch.
      responses:
        "200":
          description: The user.
          content: {application/json: {schema: {$ref: "#/components/schemas/User"}}}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: erase_user
      summary: Revokes a user, deletes what is stored about them, and takes them out of their events.
      description: After a 503 the user may be suspended and not yet erased. Repeat the request.
      responses:
        "204": {description: They are erased.}
        default: {$ref: "#/components/responses/Error"}

  /admin/users/{user}/connections:
    get:
      operationId: list_user_connections
      summary: Lists a user's live connections, in all tenants, oldest first.
      parameters:
        - $ref: "#/components/parameters/user"
        - $ref: "#/components/parameters/cursor"
        - $ref: "#/components/parameters/limit"
      responses:
        "200": {$ref: "#/components/responses/Connections"}
        default: {$ref: "#/components/responses/Error"}

  /admin/users/{user}/revoke:
    post:
      operationId: revoke_user
      summary: Ends a user's connections, and revokes their linked accounts at the providers.
      description: After a 503 the linked accounts may remain. Repeat the request.
      parameters:
        - $ref: "#/components/parameters/user"
        - $ref: "#/components/parameters/actor"
      responses:
        "200": {$ref: "#/components/responses/Revoked"}
        default: {$ref: "#/components/responses/Error"}

  /admin/connections/{connection}:
    delete:
      operationId: revoke_connection
      summary: Ends one connection. To suspend one, set a switch.
      parameters:
        - $ref: "#/components/parameters/connection"
        - $ref: "#/components/parameters/actor"
      responses:
        "204": {description: It has ended.}
        default: {$ref: "#/components/responses/Error"}

  /admin/connections/{connection}/explain:
    post:
      operationId: explain_connection
      summary: Says which rule decides what a live connection sees and may call. It calls no tool.
      parameters:
        - $ref: "#/components/parameters/connection"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                tool: {type: string, description: "Without it, all of the endpoint's tools."}
                arguments: {type: object}
      responses:
        "200":
          description: An answer for each tool.
          content:
            application/json:
              schema:
                type: object
                required: [endpoint, tools]
                additionalProperties: false
                properties:
                  endpoint: {type: string}
                  tools: {type: array, items: {$ref: "#/components/schemas/Explanation"}}
        default: {$ref: "#/components/responses/Error"}

  /admin/audit:
    get:
      operationId: list_events
      summary: Lists audit events in full. They are for the company, not for a tenant.
      parameters:
        - {name: order, in: query, schema: {enum: [newest, oldest], default: newest}}
        - $ref: "#/components/parameters/eventTenant"
        - $ref: "#/components/parameters/eventEndpoint"
        - $ref: "#/components/parameters/reference"
        - $ref: "#/components/parameters/eventUser"
        - $ref: "#/components/parameters/userId"
        - $ref: "#/components/parameters/subject"
        - $ref: "#/components/parameters/email"
        - $ref: "#/components/parameters/clientId"
        - $ref: "#/components/parameters/connectionId"
        - $ref: "#/components/parameters/tool"
        - $ref: "#/components/parameters/action"
        - $ref: "#/components/parameters/outcome"
        - $ref: "#/components/parameters/since"
        - $ref: "#/components/parameters/until"
        - $ref: "#/components/parameters/cursor"
        - $ref: "#/components/parameters/eventLimit"
      responses:
        "200": {$ref: "#/components/responses/Events"}
        default: {$ref: "#/components/responses/Error"}

  /admin/audit/feed:
    get:
      operationId: follow_events
      summary: Gives the events that were stored or completed since the page that gave the cursor.
      description: Without a cursor it gives none. Every page has a next_cursor.
      parameters:
        - $ref: "#/components/parameters/eventTenant"
        - $ref: "#/components/parameters/eventEndpoint"
        - $ref: "#/components/parameters/reference"
        - $ref: "#/components/parameters/eventUser"
        - $ref: "#/components/parameters/userId"
        - $ref: "#/components/parameters/subject"
        - $ref: "#/components/parameters/email"
        - $ref: "#/components/parameters/clientId"
        - $ref: "#/components/parameters/connectionId"
        - $ref: "#/components/parameters/tool"
        - $ref: "#/components/parameters/action"
        - $ref: "#/components/parameters/outcome"
        - $ref: "#/components/parameters/since"
        - $ref: "#/components/parameters/until"
        - $ref: "#/components/parameters/cursor"
        - $ref: "#/components/parameters/eventLimit"
      responses:
        "200": {$ref: "#/components/responses/Events"}
        default: {$ref: "#/components/responses/Error"}

components:
  securitySchemes:
    adminKey: {type: http, scheme: bearer, description: TENANTGATE_ADMIN_KEY.}

  parameters:
    actor:
      name: Tenantgate-Actor
      in: header
      description: Who asked for a change, for the audit log. Up to 200 characters, percent-encoded.
      schema: {type: string}
    tenant: {name: tenant, in: path, required: true, schema: {type: string, maxLength: 512}}
    endpoint:
      name: endpoint
      in: query
      description: |
        Says whose tenant it is. Endpoints share their tenants if they have the same issuer, and the
        same claim or picker. It is needed only if some do not.
      schema: {type: string}
    user:
      name: user
      in: path
      required: true
      description: The user's id, `subject:SUBJECT` or `email:ADDRESS`. If several fit, the answer is a 409.
      schema: {type: string, maxLength: 512}
    connection: {name: connection, in: path, required: true, schema: {type: string, format: uuid}}
    cursor: {name: cursor, in: query, description: The next_cursor of the page before., schema: {type: string}}
    limit: {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 100}}
    eventLimit: {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 500, default: 100}}
    subject: {name: subject, in: query, schema: {type: string}}
    email: {name: email, in: query, description: In any case., schema: {type: string}}
    userId: {name: user_id, in: query, schema: {type: string, format: uuid}}
    clientId: {name: client_id, in: query, schema: {type: string}}
    connectionId: {name: connection_id, in: query, schema: {type: string, format: uuid}}
    tool: {name: tool, in: query, schema: {type: string}}
    action: {name: action, in: query, description: "An action, or what precedes one of its dots.", schema: {type: string}}
    outcome: {name: outcome, in: query, schema: {type: string}}
    since: {name: since, in: query, schema: {type: string, format: date-time}}
    until: {name: until, in: query, schema: {type: string, format: date-time}}
    eventUser: {name: user, in: query, description: A subject or a user's id., schema: {type: string}}
    eventTenant: {name: tenant, in: query, schema: {type: string}}
    eventEndpoint:
      name: endpoint
      in: query
      description: With a tenant, it says whose that is. Alone, it selects that endpoint's events.
      schema: {type: string}
    reference: {name: reference, in: query, description: "A request's id, as an error page shows it.", schema: {type: string}}

  responses:
    Error:
      description: |
        400 for bad input, 401 for a wrong key, 404 for what does not exist, 409 for a name that fits
        several users, 413 for a body over 64 KiB, 415 for one that is not JSON, and 503 when the
        request may be repeated.
      content:
        application/json:
          schema:
            type: object
            required: [error]
            properties:
              error:
                type: object
                required: [code, message]
                properties: {code: {type: string}, message: {type: string}}
    Policy:
      description: The policy.
      content: {application/json: {schema: {$ref: "#/components/schemas/Policy"}}}
    Connections:
      description: A page.
      content:
        application/json:
          schema:
            type: object
            required: [connections]
            additionalProperties: false
            properties:
              connections: {type: array, items: {$ref: "#/components/schemas/Connection"}}
              next_cursor: {$ref: "#/components/schemas/NextCursor"}
    Revoked:
      description: How many connections this request ended.
      content:
        application/json:
          schema:
            type: object
            required: [revoked]
            additionalProperties: false
            properties: {revoked: {type: integer}}
    Events:
      description: A page.
      content:
        application/json:
          schema:
            type: object
            required: [events]
            additionalProperties: false
            properties:
              events:
                type: array
                items: {$ref: "#/components/schemas/Event", unevaluatedProperties: false}
              next_cursor: {$ref: "#/components/schemas/NextCursor"}

  schemas:
    NextCursor: {type: string, description: Missing on the last page.}
    SwitchKind: {enum: [user, connection, tenant, client, tool, backend]}
    Switch:
      type: object
      required: [kind, target, endpoint, reason, set_by, created_at]
      additionalProperties: false
      properties:
        kind: {$ref: "#/components/schemas/SwitchKind"}
        target: {type: string}
        endpoint: {type: [string, "null"], description: "For a tenant, one of the endpoints that have it."}
        reason: {type: string}
        set_by: {type: [string, "null"], description: The Tenantgate-Actor header.}
        created_at: {type: string, format: date-time}
    Quarantine:
      type: object
      required: [id, backend, kind, name, locked_pin, found_pin, created_at]
      additionalProperties: false
      properties:
        id: {type: string, format: uuid}
        backend: {type: string}
        kind: {enum: [tool, prompt, resource, template, instructions]}
        name: {type: string, description: "The server's own name, URI or URI template, without any prefix."}
        locked_pin: {type: string, description: The hash in the lock. It binds the replicas whose lock has it.}
        found_pin: {type: string, description: The hash of the first definition that differed.}
        created_at: {type: string, format: date-time}
    Agents: {enum: ["on", read_only, "off"]}
    Clients:
      type: [array, "null"]
      description: |
        The only clients that may connect and call, or null for any. Each is a client's id, or
        `redirect_uri:` and an https URL. A client that registered itself is allowed if all of its
        redirect URIs are here. Names are never used, since any client can take any name.
      maxItems: 50
      items: {type: string, maxLength: 600}
    Policy:
      type: object
      required: [tenant, endpoint, agents, clients]
      additionalProperties: false
      properties:
        tenant: {type: string}
        endpoint: {type: string, description: One of the endpoints that have this tenant.}
        agents: {$ref: "#/components/schemas/Agents"}
        clients: {$ref: "#/components/schemas/Clients"}
    User:
      type: object
      required: [id, subject, email, name, issuer, connections, is_suspended, signed_in_at]
      additionalProperties: false
      properties:
        id: {type: string, format: uuid}
        subject: {type: string}
        email: {type: [string, "null"]}
        name: {type: [string, "null"]}
        issuer: {type: string}
        connections: {type: integer, description: How many are live.}
        is_suspended: {type: boolean}
        signed_in_at: {type: string, format: date-time}
    Connection:
      type: object
      required: [id, user_id, subject, email, tenant, endpoint, client_id, client_name, redirect_uri,
                 scopes, is_suspended, created_at, refreshed_at]
      additionalProperties: false
      properties:
        id: {type: string, format: uuid}
        user_id: {type: string, format: uuid}
        subject: {type: string}
        email: {type: [string, "null"]}
        tenant: {type: [string, "null"]}
        endpoint: {type: string}
        client_id: {type: string}
        client_name: {type: string, description: "The client's own choice, so escape it and do not trust it."}
        redirect_uri: {type: string}
        scopes: {type: string, description: Separated by spaces.}
        is_suspended: {type: boolean, description: Whether this connection itself is.}
        created_at: {type: string, format: date-time}
        refreshed_at: {type: [string, "null"], format: date-time}
    Explanation:
      type: object
      required: [tool, shown, allowed, list]
      additionalProperties: false
      properties:
        tool: {type: string}
        shown: {type: boolean}
        allowed: {type: boolean, description: "By the rules. A switch, a hook or an approval may still stop a call."}
        hidden_by: {enum: [rule, read_only, hook]}
        list: {$ref: "#/components/schemas/Ruling"}
        call: {$ref: "#/components/schemas/Ruling"}
    Ruling:
      type: object
      additionalProperties: false
      properties:
        rule: {type: string, description: "The one that decided, if any did."}
        message: {type: string}
        tried:
          type: array
          items:
            type: object
            required: [rule, effect, matched]
            additionalProperties: false
            properties:
              rule: {type: string}
              effect: {type: string}
              line: {type: integer, description: In the config.}
              matched: {type: boolean}
              reason: {type: string}
    TenantEvent:
      type: object
      required: [id, time, action, outcome]
      properties:
        id: {type: string, format: uuid}
        time: {type: string, format: date-time}
        action: {type: string}
        outcome: {type: string, description: "OK, an error's code, or unknown for a write that has not ended."}
        actor: {enum: [agent, user, admin, system]}
        user_id: {type: string, format: uuid}
        client_id: {type: string}
        connection_id: {type: string, format: uuid}
        tool: {type: string, description: "If the tool is unknown, this is the agent's text."}
        duration_us: {type: integer}
        request_id: {type: string}
    Event:
      $ref: "#/components/schemas/TenantEvent"
      properties:
        tenant: {type: string}
        issuer: {type: string}
        tenant_kind: {type: string}
        endpoint: {type: string}
        backend: {type: string}
        trace_id: {type: string}
        arguments_digest: {type: string}
        arguments: {description: As audit.arguments says.}
        detail: {type: object}
