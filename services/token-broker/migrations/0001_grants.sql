-- A tenant of '' means none. User ids are the gateway's. For `terms`, see terms.h.

CREATE TABLE grants (
    id            uuid NOT NULL DEFAULT gen_random_uuid(), -- names it in its user's forms
    user_id       uuid NOT NULL,
    tenant        text NOT NULL,
    tenant_claim  text NOT NULL, -- that named the tenant: org_id 7 is not team_id 7
    provider      text NOT NULL,
    -- What was granted. The sealed tokens are bound to these and to the four above.
    issuer        text NOT NULL,
    client_id     text NOT NULL,
    resource      text NOT NULL,
    scopes        text NOT NULL,
    tied_by       text NOT NULL DEFAULT '', -- the claim that showed it to be the user's own, if any
    sealed_tokens text, -- null once the grant is dropped
    -- Rises whenever the tokens change. It starts from the time, so that a refresh under way cannot
    -- take a row that was deleted and made again for its own.
    version       bigint NOT NULL DEFAULT (extract(epoch FROM now()) * 1000)::bigint,
    refreshed_at  timestamptz NOT NULL DEFAULT now(),
    usable_until  timestamptz, -- a little before the access token expires; null if it never does
    lease_until   timestamptz, -- one replica is refreshing it
    failed_at     timestamptz, -- when a refresh last met an outage
    paused_until  timestamptz, -- a refresh was refused, but not with invalid_grant
    -- The answer to a refresh was lost, so the provider may have replaced our refresh token.
    is_in_doubt   boolean NOT NULL DEFAULT false,
    -- When the provider last said invalid_grant. It outlives the tokens, so that every connection
    -- from an earlier sign-in learns of it.
    refused_at    timestamptz,
    created_at    timestamptz NOT NULL DEFAULT now(), -- when the user last gave it
    PRIMARY KEY (user_id, tenant, tenant_claim, provider)
);
CREATE INDEX ON grants (split_part(sealed_tokens, '.', 1)) WHERE sealed_tokens IS NOT NULL;
CREATE INDEX ON grants (refreshed_at) WHERE sealed_tokens IS NULL;

-- The tokens of disconnected grants, until their provider has revoked them. None is handed out.
CREATE TABLE revocations (
    id            text PRIMARY KEY,
    user_id       uuid NOT NULL,
    tenant        text NOT NULL,
    tenant_claim  text NOT NULL,
    provider      text NOT NULL,
    sealed_tokens text NOT NULL,
    attempts      integer NOT NULL DEFAULT 0,
    due_at        timestamptz NOT NULL,
    expires_at    timestamptz NOT NULL DEFAULT now() + interval '24 hours'
);
CREATE INDEX ON revocations (user_id);
CREATE INDEX ON revocations (due_at);

-- Users who were erased lately. A call that was in flight may yet hand one of them a link.
CREATE TABLE erasures (
    user_id    uuid PRIMARY KEY,
    expires_at timestamptz NOT NULL
);

-- What a tool call hands out when a grant is missing. The id opens a page and grants nothing.
CREATE TABLE links (
    id         text PRIMARY KEY,
    user_id    uuid NOT NULL,
    tenant     text NOT NULL,
    provider   text NOT NULL,
    endpoint   text NOT NULL,
    terms      text NOT NULL,
    expires_at timestamptz NOT NULL,
    UNIQUE (user_id, tenant, provider, endpoint, terms)
);
CREATE INDEX ON links (expires_at);

-- A trip to a provider. It is found by its state until the callback, and by its flow id after.
-- While its code is redeemed it has neither, and deleting it then keeps the grant from being stored.
CREATE TABLE flows (
    id               text PRIMARY KEY,
    state_digest     text UNIQUE,
    flow_id_digest   text UNIQUE,
    user_id          uuid NOT NULL,
    subject          text NOT NULL,
    tenant           text NOT NULL,
    provider         text NOT NULL,
    endpoint         text NOT NULL,
    terms            text NOT NULL,
    authorization_id text, -- the gateway's, when this is part of connecting an agent
    sealed_attempt   text NOT NULL,
    sealed_code      text,
    callback_error   text,
    expires_at       timestamptz NOT NULL
);
CREATE INDEX ON flows (user_id);
CREATE INDEX ON flows (expires_at);

-- What came of a flow that a user source's own verifier confirmed. It holds no credential.
CREATE TABLE confirmations (
    id               text PRIMARY KEY, -- the flow's
    flow_id_digest   text NOT NULL UNIQUE,
    user_id          uuid NOT NULL,
    subject          text NOT NULL,
    tenant           text NOT NULL,
    provider         text NOT NULL,
    endpoint         text NOT NULL,
    terms            text NOT NULL,
    authorization_id text,
    outcome          text, -- null while the code is being redeemed
    created_at       timestamptz NOT NULL DEFAULT now(),
    expires_at       timestamptz NOT NULL
);
CREATE INDEX ON confirmations (user_id);
CREATE INDEX ON confirmations (expires_at);
