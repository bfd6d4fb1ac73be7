/* A tool's binding says how its arguments become a request. `tenantgate lock` writes it:
 *
 *     method, path      the path has a {name} for each path parameter
 *     base_path         goes before the path, if the backend's url has none of its own
 *     parameters        below
 *     body              {media_type, format: json | form | multipart | text, required, encoding,
 *                       needs}
 *     accept            if it is not application/json
 *     defaults          for the arguments that the API requires and the model may leave out
 *     bound             the fields that its parameters need: see common/config/field.h
 *     idempotency_key   {argument, name}
 *     paging            {argument}
 *     result_fields     as in the config
 *     other_routes      the API's other paths that this one could spell: see common/config/lock.h
 *
 * A parameter has a "name", and is "in" the path, query, header, cookie or body. In the body, one
 * without a name is the whole of it. Its value is that of an "argument", a fixed "value", or a
 * "bound" field, which JSON takes as a "type" and perhaps in a "list". It may also have:
 *
 *     style, explode, allow_reserved   as in OpenAPI; no style means simple or form
 *     required  a value that sends nothing is refused
 *     json      it is sent as JSON text
 *     fills     its bound members: [{at, bound, type, list}], where `at` lists the keys that lead
 *               to one, with null for each item of an array. A fixed member is {at, value}
 *     always    it is sent for the sake of those, even if it is not given
 *     taken     its keys become names in its place, and may not be any of these
 *
 * A body's "encoding" gives a form's field either a style, or a "media_type" and perhaps "json".
 * Its "needs" lists the fields of a form that must send something. */
#pragma once

#include "services/gateway/tools/call.h"

/* A stage. Puts each argument where the tool's binding says, as data: none can change the host or
 * the shape of the path, select another route, add a header, or override what is bound or fixed. */
const struct error *http_request_build(struct call *call);

/* The same for an MCP server, whose only parameters are bound headers. */
const struct error *http_request_build_headers(struct call *call);
