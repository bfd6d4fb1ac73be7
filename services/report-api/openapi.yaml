openapi: 3.1.0
info:
  title: Reports
  version: 1.0.0
  description: How often AI engines mention a workspace's brand, and its competitors.
  license: {name: Apache-2.0, identifier: Apache-2.0}

security:
  - accessToken: [profile]

# Each summary becomes a tool's title, and each description is written for a model to read.
# `tenantgate lock` makes no tool of an operation that has x-tenantgate-ignore.
paths:
  /api/me:
    get:
      operationId: getCurrentUser
      summary: Get the current user
      description: >-
        Returns the signed-in user and the workspaces that they can use, each with its plan
        (`tier`) and the user's `role`. Call this once, if you do not know the `workspace_id` yet.
        A `viewer` can read reports, but not start or cancel them.
      responses:
        "200":
          description: The user and their workspaces.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/User"}
        "401": &401 {$ref: "#/components/responses/Unauthenticated"}
        "403": &403 {$ref: "#/components/responses/Denied"}
        "503": &503 {$ref: "#/components/responses/Unavailable"}

  /api/reports:
    post:
      operationId: startReport
      summary: Start a report
      description: >-
        Starts a report on how often AI engines mention a workspace's brand in their answers on a
        topic. Keep the `report_id` that it returns, and call get_report_result with it and
        `wait_seconds: 25`: that one call usually returns the finished report. Each call here
        starts a new report and uses the workspace's quota, so never call it to check on one.
        After ROLE_DENIED, TIER_DENIED (the plan) or QUOTA_EXCEEDED, stop and tell the user.
      parameters:
        - name: Idempotency-Key
          in: header
          description: Repeating a request with its key returns the first report instead of a new one.
          schema: {type: string, minLength: 1, maxLength: 255}
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/ReportRequest"}
      responses:
        "202": {$ref: "#/components/responses/Accepted"}
        "400": &400 {$ref: "#/components/responses/Invalid"}
        "401": *401
        "403": *403
        "413":
          description: "`PAYLOAD_TOO_LARGE`: the body is over 16,384 bytes."
          content: &error
            application/json:
              schema: {$ref: "#/components/schemas/Error"}
        "422":
          description: "`IDEMPOTENCY_KEY_REUSED`: the key was first sent with another body."
          content: *error
        "429":
          description: >-
            `QUOTA_EXCEEDED`: the workspace has used this month's reports. `CAPACITY_REACHED`: its
            plan allows no more unfinished ones. Retry-After says how long to wait.
          content: *error
        "503": *503
    get:
      operationId: listReports
      summary: List reports
      description: >-
        Lists the reports of the user's workspaces, newest first, without their contents. Use it to
        find a `report_id`, and before starting a report that may exist already. Pass `next_cursor`
        as `cursor` only if you need older ones; when it is absent, there are no more.
      parameters:
        - name: workspace_id
          in: query
          description: Only this workspace's reports.
          schema: {type: string, maxLength: 64}
        - name: status
          in: query
          schema: {type: string, enum: &statuses [queued, running, completed, failed, cancelled]}
        - name: limit
          in: query
          schema: {type: integer, minimum: 1, maximum: 100, default: 20}
        - name: cursor
          in: query
          description: The `next_cursor` of the page before.
          schema: {type: string, maxLength: 200}
      responses:
        "200":
          description: A page of reports.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/ReportList"}
        "400": *400
        "401": *401
        "403": *403
        "503": *503

  /api/reports/{report_id}/status:
    get:
      operationId: getReportStatus
      summary: Get a report's status
      description: >-
        Says how a report is doing, without its contents. To wait for a report and read it, use
        get_report_result instead. `completed`, `failed` and `cancelled` are final: stop asking.
      parameters: &read
        - $ref: "#/components/parameters/ReportId"
        - $ref: "#/components/parameters/WaitSeconds"
      responses: &status
        "200":
          description: The report's status.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Status"}
        "400": *400
        "401": *401
        "403": *403
        "404": &404 {$ref: "#/components/responses/ReportNotFound"}
        "503": *503

  /api/reports/{report_id}/result:
    get:
      operationId: getReportResult
      summary: Get a report's result
      description: >-
        Returns a completed report: a `summary` and, for each AI engine, how many answers were on
        the topic (`samples`) and how many of those mention the brand (`mentions`). Pass
        `wait_seconds: 25`, and it returns the moment the report ends. If `status` is still `queued`
        or `running`, call again with the same `report_id`; after four tries, stop and give the user
        that id for later. `failed` (see `error`) and `cancelled` are final: stop and tell the user.
      parameters: *read
      responses:
        "200":
          description: The completed report, or the status of one that failed or was cancelled.
          content:
            application/json:
              schema:
                oneOf:
                  - $ref: "#/components/schemas/Report"
                  - $ref: "#/components/schemas/Status"
        "202": {$ref: "#/components/responses/Accepted"}
        "400": *400
        "401": *401
        "403": *403
        "404": *404
        "503": *503

  /api/reports/{report_id}/cancel:
    post:
      operationId: cancelReport
      summary: Cancel a report
      description: >-
        Stops a report that is queued or running, and returns its status. A report that has ended
        already stays as it is. Either way the status is final, so do not ask again.
      parameters:
        - $ref: "#/components/parameters/ReportId"
      responses: *status

  /api/reports/{report_id}/csv:
    get:
      operationId: downloadReport
      x-tenantgate-ignore: true
      summary: Download a completed report as CSV
      parameters: *read
      responses:
        "200":
          description: One table, in UTF-8 with a byte order mark.
          content:
            text/csv:
              schema: {type: string}
        "400": *400
        "401": *401
        "403": *403
        "404": *404
        "409":
          description: "`REPORT_NOT_COMPLETED`: it is pending, or it failed or was cancelled."
          content: *error
        "503": *503

  /api/workspaces/{workspace_id}/data:
    post:
      operationId: loadData
      x-tenantgate-ignore: true
      summary: Load a batch of brands and answers
      description: For the workspace's admins. All of the batch is loaded, or none of it.
      parameters:
        - $ref: "#/components/parameters/WorkspaceId"
        - $ref: "#/components/parameters/DateOrder"
        - $ref: "#/components/parameters/FirstLine"
      requestBody: {$ref: "#/components/requestBodies/Batch"}
      responses:
        "200": {$ref: "#/components/responses/Loaded"}
        "400": *400
        "401": *401
        "403": *403
        "413": {$ref: "#/components/responses/BatchTooLarge"}
        "429": {$ref: "#/components/responses/Busy"}
        "503": *503

  /api/workspaces/{workspace_id}/brands:
    get:
      operationId: listBrands
      x-tenantgate-ignore: true
      summary: List a workspace's brands
      parameters:
        - $ref: "#/components/parameters/WorkspaceId"
      responses:
        "200": {$ref: "#/components/responses/Brands"}
        "401": *401
        "403": *403
        "503": *503

  /api/workspaces/{workspace_id}/brands/{name}:
    delete:
      operationId: deleteBrand
      x-tenantgate-ignore: true
      summary: Delete a brand
      description: For the workspace's admins.
      parameters:
        - $ref: "#/components/parameters/WorkspaceId"
        - {name: name, in: path, required: true, schema: {type: string}}
      responses:
        "204": {description: It is deleted.}
        "400": *400
        "401": *401
        "403": *403
        "404": {$ref: "#/components/responses/NotFound"}
        "503": *503

  /api/webhooks/clerk:
    post:
      operationId: receiveClerkEvent
      x-tenantgate-ignore: true
      summary: Receive an event from Clerk
      security: []
      parameters:
        - {name: svix-id, in: header, required: true, schema: {type: string}}
        - {name: svix-timestamp, in: header, required: true, schema: {type: integer}}
        - {name: svix-signature, in: header, required: true, schema: {type: string}}
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object}
      responses:
        "200":
          description: It was applied, or was a repeat, out of date or of no concern.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [received]
                properties:
                  received: {const: true}
        "400": *400
        "401":
          description: "`UNAUTHENTICATED`: the signature is missing, wrong or over five minutes old."
          content: *error
        "404":
          description: "`NOT_FOUND`: no signing secret is set."
          content: *error
        "409":
          description: "`CONFLICT`: the workspace that it would create follows another organization."
          content: *error
        "413":
          description: "`PAYLOAD_TOO_LARGE`: the body is over 256 KiB."
          content: *error
        "503": *503

components:
  securitySchemes:
    accessToken:
      type: http
      scheme: bearer
      description: An OAuth access token that was issued to this API's client.

  parameters:
    ReportId:
      name: report_id
      in: path
      required: true
      description: The `report_id` that start_report returned.
      schema: {type: string, maxLength: 256}
    WaitSeconds:
      name: wait_seconds
      in: query
      description: How long to wait for the report to end. The call returns as soon as it does.
      schema: {type: integer, minimum: 0, maximum: 25}
    WorkspaceId:
      name: workspace_id
      in: path
      required: true
      schema: {type: string, pattern: "^[a-z0-9][a-z0-9_-]{0,63}$"}
    DateOrder:
      name: date_order
      in: query
      description: How to read a date like 03/05/2026. Without it, such a date is refused.
      schema: {type: string, enum: [dmy, mdy]}
    FirstLine:
      name: first_line
      in: query
      description: The number of the batch's first line in its file.
      schema: {type: integer, minimum: 1, maximum: 10000000, default: 1}

  requestBodies:
    Batch:
      description: At most 1,000 rows and 4 MiB.
      required: true
      content:
        application/json:
          schema:
            type: object
            additionalProperties: false
            properties:
              brands: {type: array, items: {$ref: "#/components/schemas/Brand"}}
              answers: {type: array, items: {$ref: "#/components/schemas/Answer"}}
        application/jsonl:
          schema: {type: string, description: One Brand or Answer on each line.}

  responses:
    Loaded:
      description: How many rows were new, and how many were there already.
      content:
        application/json:
          schema:
            type: object
            additionalProperties: false
            required: [brands, answers]
            properties:
              brands: {$ref: "#/components/schemas/Counts"}
              answers: {$ref: "#/components/schemas/Counts"}
    Brands:
      description: The workspace's own brand, and then its competitors.
      content:
        application/json:
          schema:
            type: object
            additionalProperties: false
            required: [brands]
            properties:
              brands: {type: array, items: {$ref: "#/components/schemas/Brand"}}
    Invalid:
      description: "`INVALID_INPUT`: the message names the field or the line, and the fix."
      content: *error
    NotFound:
      description: "`NOT_FOUND`: there is no such thing."
      content: *error
    BatchTooLarge:
      description: "`PAYLOAD_TOO_LARGE`: the batch has too many rows or bytes."
      content: *error
    Busy:
      description: "`CAPACITY_REACHED`: too many loads are under way, and nothing was done."
      content: *error
    Accepted:
      description: The report's status. It is not ready yet.
      headers:
        Retry-After:
          schema: {type: integer}
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Status"}
    Unauthenticated:
      description: "`UNAUTHENTICATED`: there is no valid access token."
      headers:
        WWW-Authenticate:
          schema: {type: string}
      content: *error
    Denied:
      description: >-
        `OAUTH_GRANT_DENIED`: the token is another client's, or lacks the `profile` scope.
        `USER_NOT_ENROLLED`: the user has no account here. `WORKSPACE_DENIED`: the user has no such
        workspace. `ROLE_DENIED`: their role there does not allow this.
        `TIER_DENIED`: the workspace's plan does not include this type of report.
      content: *error
    ReportNotFound:
      description: "`REPORT_NOT_FOUND`: the id is malformed, unknown, expired or someone else's."
      content: *error
    Unavailable:
      description: "`SERVICE_UNAVAILABLE`: try again shortly."
      content: *error

  schemas:
    ReportRequest:
      type: object
      additionalProperties: false
      # A required argument with a default is optional for a model: the gateway fills it in.
      required: [workspace_id, topic, report_type]
      properties:
        workspace_id:
          type: string
          pattern: "^[a-z0-9][a-z0-9_-]{0,63}$"
          description: One of the workspaces that get_current_user lists.
        topic:
          type: string
          minLength: 1
          maxLength: 2000
          description: >-
            A keyword or two, such as onboarding. An answer counts only if it or its prompt has
            every word, in any of its English forms, so fewer words find more answers. It also takes
            "a phrase", or, and -excluded.
        report_type:
          type: string
          enum: [basic, advanced]
          default: basic
          description: >-
            `basic` counts mentions of the workspace's own brand. `advanced` adds competitors, share
            of voice, a weekly trend and the most cited domains, and needs a plan such as `pro`.
        date_from:
          type: string
          format: date
          description: Only answers from this day on, as YYYY-MM-DD in UTC.
        date_to:
          type: string
          format: date
          description: Only answers up to the end of this day.

    # report-api checks what it loads against the next two, which therefore hold no $ref.
    Brand:
      type: object
      description: Loading a name again changes the fields that are given, and keeps the others.
      additionalProperties: false
      required: [name]
      properties:
        name: {type: string, minLength: 1, maxLength: 100}
        aliases:
          type: [array, "null"]
          maxItems: 20
          items: {type: string, minLength: 1, maxLength: 100}
        is_own: {type: [boolean, "null"], description: True for one brand. The others are competitors.}

    Answer:
      type: object
      description: One with the same engine, prompt, text, time and id as a stored one is not added.
      additionalProperties: false
      required: [engine, prompt, text, time]
      properties:
        engine: {type: string, minLength: 1, maxLength: 64, description: In any case. The first spelling stays.}
        prompt: {type: string, maxLength: 10000}
        text: {type: string, maxLength: 100000}
        cited_urls:
          type: [array, "null"]
          maxItems: 100
          items: {type: string, maxLength: 4096}
        time: {type: [string, number], description: "A date, with or without a time, or a Unix time."}
        id: {type: [string, integer, "null"], maxLength: 255, description: Tells identical answers apart.}
        is_synthetic: {type: [boolean, "null"], description: Reports say when they count such answers.}

    Counts:
      type: object
      additionalProperties: false
      required: [added, existing]
      properties:
        added: {type: integer, minimum: 0}
        existing: {type: integer, minimum: 0}

    User:
      type: object
      additionalProperties: false
      required: [user_id, workspaces]
      properties:
        user_id: {type: string}
        workspaces:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [workspace_id, name, tier, role]
            properties:
              workspace_id: {type: string}
              name: {type: string}
              tier: {type: string, description: "The workspace's plan, such as `basic` or `pro`."}
              role: {type: string, enum: [admin, member, viewer]}

    Status:
      type: object
      additionalProperties: false
      required: [report_id, status]
      properties:
        report_id: {type: string, format: uuid}
        status: {type: string, enum: *statuses}
        poll_after_seconds: {type: integer, description: Only while queued or running.}
        progress_percent: {type: integer, minimum: 0, maximum: 99, description: Only while running.}
        error:
          $ref: "#/components/schemas/Reason"
          description: Only if it failed. The code is `REPORT_FAILED`, or `TIER_DENIED` after a downgrade.

    ReportList:
      type: object
      additionalProperties: false
      required: [reports]
      properties:
        next_cursor: {type: string}
        reports:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [report_id, status, workspace_id, topic, report_type, created_by, created_at]
            properties:
              report_id: {type: string, format: uuid}
              status: {type: string, enum: *statuses}
              workspace_id: {type: string}
              topic: {type: string}
              report_type: {type: string, enum: [basic, advanced]}
              date_from: {type: string, format: date}
              date_to: {type: string, format: date}
              created_by: {type: string}
              created_at: {type: string, format: date-time}
              expires_at: {type: string, format: date-time, description: Only once it has ended.}
              withheld: {const: true, description: The workspace's plan no longer has this type.}

    Report:
      type: object
      additionalProperties: false
      required: [report_id, status, workspace_id, topic, report_type, brand, summary, observations]
      properties:
        report_id: {type: string, format: uuid}
        status: {type: string, const: completed}
        workspace_id: {type: string}
        topic: {type: string}
        report_type: {type: string, enum: [basic, advanced]}
        date_from: {type: string, format: date}
        date_to: {type: string, format: date}
        brand: {type: string, description: The workspace's own brand.}
        summary: {type: string}
        observations: {$ref: "#/components/schemas/Observations"}
        competitors:
          type: array
          description: This and the rest are only in an advanced report.
          items:
            type: object
            additionalProperties: false
            required: [brand, observations]
            properties:
              brand: {type: string}
              observations: {$ref: "#/components/schemas/Observations"}
        share_of_voice:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [brand, mentions, share_percent]
            properties:
              brand: {type: string}
              mentions: {type: integer, minimum: 0}
              share_percent: &share
                type: number
                minimum: 0
                maximum: 100
                description: The brand's mentions, of all brands' mentions.
        weekly_trend:
          type: array
          description: The workspace's own brand, in each week that has answers on the topic.
          maxItems: 260
          items:
            type: object
            additionalProperties: false
            required: [week, mentions, samples, share_percent]
            properties:
              week: {type: string, format: date, description: "Its Monday, in UTC."}
              mentions: {type: integer, minimum: 0}
              samples: {type: integer, minimum: 1}
              share_percent: *share
        top_domains:
          type: array
          maxItems: 10
          items:
            type: object
            additionalProperties: false
            required: [domain, citations]
            properties:
              domain: {type: string}
              citations: {type: integer, minimum: 1, description: The answers that cite it.}

    Observations:
      type: array
      description: One item for each engine that has answers on the topic.
      items:
        type: object
        additionalProperties: false
        required: [engine, mentions, samples]
        properties:
          engine: {type: string}
          mentions: {type: integer, minimum: 0, description: Samples that mention the brand.}
          samples: {type: integer, minimum: 1, description: The engine's answers on the topic.}

    Reason:
      type: object
      additionalProperties: false
      required: [code, message]
      properties:
        code: {type: string}
        message: {type: string, description: Safe to show to the user.}

    Error:
      type: object
      additionalProperties: false
      required: [error]
      properties:
        error: {$ref: "#/components/schemas/Reason"}
