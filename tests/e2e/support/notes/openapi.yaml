openapi: 3.0.3
info: {title: Acme Notes, version: "1"}
servers: [{url: "https://api.example.com/v1"}]
components:
  securitySchemes:
    user: {type: http, scheme: bearer}
    service: {type: apiKey, in: header, name: X-Api-Key}
  parameters:
    org: {name: org_id, in: path, required: true, schema: {type: string}}
    note: {name: note_id, in: path, required: true, schema: {type: string}}
paths:
  /status:
    get:
      operationId: getStatus
      summary: Say whether the service is up
      responses: {200: {description: It is}}
  /orgs/{org_id}/notes:
    parameters: [$ref: "#/components/parameters/org"]
    get:
      operationId: listNotes
      summary: List notes
      parameters: [{name: contains, in: query, schema: {type: string}}]
      responses: {200: {description: The notes}}
    post:
      operationId: createNote
      summary: Write a note
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, required: [text], properties: {text: {type: string}}}
      responses: {201: {description: The note}}
  /orgs/{org_id}/notes/{note_id}:
    parameters: [$ref: "#/components/parameters/org", $ref: "#/components/parameters/note"]
    get:
      operationId: getNote
      summary: Read a note
      responses: {200: {description: The note}}
    delete:
      operationId: deleteNote
      summary: Delete a note
      responses: {204: {description: It is gone}}
