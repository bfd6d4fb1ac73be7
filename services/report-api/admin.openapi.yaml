openapi: 3.1.0
info:
  title: Reports admin
  version: 1.0.0
  description: >-
    Plans, workspaces, people and data, on report-api's internal listener. A PUT creates its record
    or changes the fields that it gives, and keeps the others.
  license: {name: Apache-2.0, identifier: Apache-2.0}

security:
  - adminKey: []

paths:
  /admin/plans:
    get:
      operationId: listPlans
      summary: List plans
      parameters: [$ref: "#/components/parameters/Cursor", $ref: "#/components/parameters/Limit"]
      responses:
        "200":
          description: A page of plans.
          content: {application/json: {schema: {$ref: "#/components/schemas/Plans"}}}
        default: {$ref: "#/components/responses/Refused"}

  /admin/plans/{plan_id}:
    parameters:
      - $ref: "#/components/parameters/PlanId"
    put:
      operationId: putPlan
      summary: Create or change a plan
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/PlanChange"}}}}
      responses:
        "200":
          description: The plan as it is now.
          content: {application/json: {schema: {$ref: "#/components/schemas/Plan"}}}
        "409": {$ref: "#/components/responses/Conflict"}
        default: {$ref: "#/components/responses/Refused"}
    delete:
      operationId: deletePlan
      summary: Delete a plan that is not the default, and that no workspace is on
      responses:
        "204": {description: It is done.}
        "404": {$ref: "openapi.yaml#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        default: {$ref: "#/components/responses/Refused"}

  /admin/workspaces:
    get:
      operationId: listWorkspaces
      summary: List workspaces
      parameters: [$ref: "#/components/parameters/Cursor", $ref: "#/components/parameters/Limit"]
      responses:
        "200":
          description: A page of workspaces.
          content: {application/json: {schema: {$ref: "#/components/schemas/Workspaces"}}}
        default: {$ref: "#/components/responses/Refused"}

  /admin/workspaces/{workspace_id}:
    parameters:
      - $ref: "openapi.yaml#/components/parameters/WorkspaceId"
    get:
      operationId: getWorkspace
      summary: Get a workspace
      responses:
        "200":
          description: The workspace.
          content: {application/json: {schema: {$ref: "#/components/schemas/Workspace"}}}
        "404": {$ref: "openapi.yaml#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Refused"}
    put:
      operationId: putWorkspace
      summary: Create or change a workspace
      description: A new one is on the default plan unless it names another. An unknown plan is `INVALID_INPUT`.
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/WorkspaceChange"}}}}
      responses:
        "200":
          description: The workspace as it is now.
          content: {application/json: {schema: {$ref: "#/components/schemas/Workspace"}}}
        "409": {$ref: "#/components/responses/Conflict"}
        default: {$ref: "#/components/responses/Refused"}
    delete:
      operationId: deleteWorkspace
      summary: Delete a workspace with its members, data and reports
      responses:
        "204": {description: It is done.}
        "404": {$ref: "openapi.yaml#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Refused"}

  /admin/workspaces/{workspace_id}/members:
    parameters:
      - $ref: "openapi.yaml#/components/parameters/WorkspaceId"
    get:
      operationId: listMembers
      summary: List a workspace's members
      parameters: [$ref: "#/components/parameters/Cursor", $ref: "#/components/parameters/Limit"]
      responses:
        "200":
          description: A page of members.
          content: {application/json: {schema: {$ref: "#/components/schemas/Members"}}}
        "404": {$ref: "openapi.yaml#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Refused"}

  /admin/workspaces/{workspace_id}/members/{user_id}:
    parameters:
      - $ref: "openapi.yaml#/components/parameters/WorkspaceId"
      - $ref: "#/components/parameters/UserId"
    put:
      operationId: putMember
      summary: Add a member, or change their role
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/MemberChange"}}}}
      responses:
        "200":
          description: The membership as it is now.
          content: {application/json: {schema: {$ref: "#/components/schemas/Member"}}}
        "404": {$ref: "openapi.yaml#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Refused"}
    delete:
      operationId: deleteMember
      summary: Remove a member
      responses:
        "204": {description: It is done.}
        "404": {$ref: "openapi.yaml#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Refused"}

  /admin/staff:
    get:
      operationId: listStaff
      summary: List the staff
      parameters: [$ref: "#/components/parameters/Cursor", $ref: "#/components/parameters/Limit"]
      responses:
        "200":
          description: A page of staff.
          content: {application/json: {schema: {$ref: "#/components/schemas/Staff"}}}
        default: {$ref: "#/components/responses/Refused"}

  /admin/staff/{user_id}:
    parameters:
      - $ref: "#/components/parameters/UserId"
    put:
      operationId: putStaff
      summary: Make a user a member of every workspace
      responses:
        "200":
          description: The user.
          content: {application/json: {schema: {$ref: "#/components/schemas/StaffUser"}}}
        default: {$ref: "#/components/responses/Refused"}
    delete:
      operationId: deleteStaff
      summary: Take a user off the staff
      responses:
        "204": {description: It is done.}
        "404": {$ref: "openapi.yaml#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Refused"}

  /admin/users/{user_id}:
    parameters:
      - $ref: "#/components/parameters/UserId"
    delete:
      operationId: deleteUser
      summary: Remove a user from every workspace and from the staff
      responses:
        "204": {description: It is done.}
        "404": {$ref: "openapi.yaml#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Refused"}

  /admin/workspaces/{workspace_id}/data:
    parameters:
      - $ref: "openapi.yaml#/components/parameters/WorkspaceId"
    post:
      operationId: loadData
      summary: Load one batch of brands and answers
      parameters:
        - $ref: "openapi.yaml#/components/parameters/DateOrder"
        - $ref: "openapi.yaml#/components/parameters/FirstLine"
      requestBody: {$ref: "openapi.yaml#/components/requestBodies/Batch"}
      responses:
        "200": {$ref: "openapi.yaml#/components/responses/Loaded"}
        "404": {$ref: "openapi.yaml#/components/responses/NotFound"}
        "413": {$ref: "openapi.yaml#/components/responses/BatchTooLarge"}
        "429": {$ref: "openapi.yaml#/components/responses/Busy"}
        default: {$ref: "#/components/responses/Refused"}

  /admin/workspaces/{workspace_id}/loads/{load_id}/rows:
    parameters:
      - $ref: "openapi.yaml#/components/parameters/WorkspaceId"
      - $ref: "#/components/parameters/LoadId"
    post:
      operationId: stageRows
      summary: Check a batch and stage it, for up to a day
      description: Each row has a line, counted from `first_line`. A line that is staged already stays as it is.
      parameters:
        - $ref: "openapi.yaml#/components/parameters/DateOrder"
        - $ref: "openapi.yaml#/components/parameters/FirstLine"
      requestBody: {$ref: "openapi.yaml#/components/requestBodies/Batch"}
      responses:
        "200":
          description: How many rows the batch has.
          content: {application/json: {schema: {$ref: "#/components/schemas/Commit"}}}
        "404": {$ref: "openapi.yaml#/components/responses/NotFound"}
        "413": {$ref: "openapi.yaml#/components/responses/BatchTooLarge"}
        "429": {$ref: "openapi.yaml#/components/responses/Busy"}
        default: {$ref: "#/components/responses/Refused"}

  /admin/workspaces/{workspace_id}/loads/{load_id}/commit:
    parameters:
      - $ref: "openapi.yaml#/components/parameters/WorkspaceId"
      - $ref: "#/components/parameters/LoadId"
    post:
      operationId: commitLoad
      summary: Add all that is staged, in one transaction
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Commit"}}}}
      responses:
        "200": {$ref: "openapi.yaml#/components/responses/Loaded"}
        "404": {$ref: "openapi.yaml#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "429": {$ref: "openapi.yaml#/components/responses/Busy"}
        default: {$ref: "#/components/responses/Refused"}

  /admin/workspaces/{workspace_id}/loads/{load_id}:
    parameters:
      - $ref: "openapi.yaml#/components/parameters/WorkspaceId"
      - $ref: "#/components/parameters/LoadId"
    delete:
      operationId: discardLoad
      summary: Drop what is staged
      responses:
        "204": {description: It is done.}
        "404": {$ref: "openapi.yaml#/components/responses/NotFound"}
        "429": {$ref: "openapi.yaml#/components/responses/Busy"}
        default: {$ref: "#/components/responses/Refused"}

  /admin/workspaces/{workspace_id}/brands:
    parameters:
      - $ref: "openapi.yaml#/components/parameters/WorkspaceId"
    get:
      operationId: listBrands
      summary: List a workspace's brands
      responses:
        "200": {$ref: "openapi.yaml#/components/responses/Brands"}
        "404": {$ref: "openapi.yaml#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Refused"}

  /admin/workspaces/{workspace_id}/brands/{name}:
    parameters:
      - $ref: "openapi.yaml#/components/parameters/WorkspaceId"
      - {name: name, in: path, required: true, schema: {type: string}}
    delete:
      operationId: deleteBrand
      summary: Delete a brand
      responses:
        "204": {description: It is done.}
        "404": {$ref: "openapi.yaml#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Refused"}

  /admin/workspaces/{workspace_id}/engines:
    parameters:
      - $ref: "openapi.yaml#/components/parameters/WorkspaceId"
    get:
      operationId: listEngines
      summary: List the engines that a workspace has answers from
      responses:
        "200":
          description: All of them.
          content: {application/json: {schema: {$ref: "#/components/schemas/Engines"}}}
        "404": {$ref: "openapi.yaml#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Refused"}

  /admin/workspaces/{workspace_id}/engines/{engine}:
    parameters:
      - $ref: "openapi.yaml#/components/parameters/WorkspaceId"
      - {name: engine, in: path, required: true, schema: {type: string}}
    delete:
      operationId: deleteEngine
      summary: Delete all of one engine's answers
      responses:
        "200":
          description: How many answers there were.
          content: {application/json: {schema: {$ref: "#/components/schemas/Deleted"}}}
        "404": {$ref: "openapi.yaml#/components/responses/NotFound"}
        "429": {$ref: "openapi.yaml#/components/responses/Busy"}
        default: {$ref: "#/components/responses/Refused"}

components:
  securitySchemes:
    adminKey: {type: http, scheme: bearer, description: REPORT_API_ADMIN_KEY.}

  parameters:
    PlanId:
      name: plan_id
      in: path
      required: true
      schema: &id {type: string, pattern: "^[a-z0-9][a-z0-9_-]{0,63}$"}
    UserId:
      name: user_id
      in: path
      required: true
      description: The `sub` of the user's access tokens.
      schema: {type: string, maxLength: 255}
    LoadId:
      name: load_id
      in: path
      required: true
      description: A new random UUID, which the caller chooses.
      schema: {type: string}
    Cursor:
      name: cursor
      in: query
      description: The `next_cursor` of the page before.
      schema: {type: string}
    Limit:
      name: limit
      in: query
      schema: {type: integer, minimum: 1, maximum: 1000, default: 100}

  responses:
    Conflict:
      description: "`CONFLICT`: the message says with what. Nothing was changed."
      content: &error {application/json: {schema: {$ref: "openapi.yaml#/components/schemas/Error"}}}
    Refused:
      description: >-
        400 `INVALID_INPUT`, 401 `UNAUTHENTICATED`, 413 `PAYLOAD_TOO_LARGE` (over 16,384 bytes,
        except for a batch) or 503 `SERVICE_UNAVAILABLE`.
      content: *error

  # report-api checks requests against the first four, which therefore hold no $ref.
  schemas:
    PlanChange:
      type: object
      additionalProperties: false
      properties:
        report_types:
          type: array
          uniqueItems: true
          items: {type: string, enum: [basic, advanced]}
          default: [basic]
        max_active_jobs: {type: integer, minimum: 0, maximum: 1000000, default: 10}
        monthly_quota:
          type: [integer, "null"]
          minimum: 0
          maximum: 1000000000
          default: null
          description: Reports in a calendar month, in UTC. Null is no limit.
        retention_days: {type: integer, minimum: 1, maximum: 3650, default: 7}
        is_default: {type: boolean, description: The one plan of workspaces that pay for none.}

    WorkspaceChange:
      type: object
      additionalProperties: false
      properties:
        name: {type: string, minLength: 1, maxLength: 100}
        plan: *id
        clerk_organization_id:
          type: [string, "null"]
          pattern: "^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$"
          description: The organization whose webhooks it follows, including those that came before.

    MemberChange:
      type: object
      additionalProperties: false
      properties:
        role: &role {type: string, enum: [admin, member, viewer], default: member}

    Commit:
      type: object
      additionalProperties: false
      required: [rows]
      properties:
        rows: {type: integer, minimum: 0, maximum: 100000000}

    Plan:
      type: object
      additionalProperties: false
      required: [plan_id, report_types, max_active_jobs, monthly_quota, retention_days, is_default]
      properties:
        report_types: {$ref: "#/components/schemas/PlanChange/properties/report_types"}
        max_active_jobs: {type: integer}
        monthly_quota: {type: [integer, "null"]}
        retention_days: {type: integer}
        is_default: {type: boolean}
        plan_id: *id

    Workspace:
      type: object
      additionalProperties: false
      required: [workspace_id, name, plan, plan_ends_at, clerk_organization_id, reports_this_month]
      properties:
        name: {type: string}
        plan: *id
        clerk_organization_id: {type: [string, "null"]}
        workspace_id: *id
        plan_ends_at:
          type: [string, "null"]
          format: date-time
          description: When a canceled subscription runs out, and the default plan takes over.
        reports_this_month: {type: integer, minimum: 0}

    Member:
      type: object
      additionalProperties: false
      required: [user_id, role]
      properties:
        user_id: {type: string}
        role: *role

    StaffUser:
      type: object
      additionalProperties: false
      required: [user_id]
      properties:
        user_id: {type: string}

    Engines:
      type: object
      additionalProperties: false
      required: [engines]
      properties:
        engines:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [name]
            properties:
              name: {type: string}

    Deleted:
      type: object
      additionalProperties: false
      required: [deleted]
      properties:
        deleted: {type: integer, minimum: 1}

    Plans:
      type: object
      additionalProperties: false
      required: [plans]
      properties:
        plans: {type: array, items: {$ref: "#/components/schemas/Plan"}}
        next_cursor: {type: string}

    Workspaces:
      type: object
      additionalProperties: false
      required: [workspaces]
      properties:
        workspaces: {type: array, items: {$ref: "#/components/schemas/Workspace"}}
        next_cursor: {type: string}

    Members:
      type: object
      additionalProperties: false
      required: [members]
      properties:
        members: {type: array, items: {$ref: "#/components/schemas/Member"}}
        next_cursor: {type: string}

    Staff:
      type: object
      additionalProperties: false
      required: [staff]
      properties:
        staff: {type: array, items: {$ref: "#/components/schemas/StaffUser"}}
        next_cursor: {type: string}
