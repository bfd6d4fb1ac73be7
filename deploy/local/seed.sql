-- The demo's customers. idp/people.js has the same people. The brands and answers are made up.
SET client_encoding = 'UTF8';

INSERT INTO reports.workspaces (id, name, plan) VALUES
    ('team-red', 'Team Red', 'pro'),
    ('team-blue', 'Team Blue', 'basic');

INSERT INTO reports.users (id, is_staff) VALUES
    ('alice', false), ('bob', false), ('carol', false), ('staff', true);

INSERT INTO reports.members (user_id, workspace_id, role) VALUES
    ('alice', 'team-red', 'admin'), ('bob', 'team-red', 'member'), ('carol', 'team-blue', 'admin');

INSERT INTO reports.brands (workspace_id, name, is_own, aliases) VALUES
    ('team-red', 'Red Kite', true, '{RedKite}'),
    ('team-red', 'Blue Heron', false, '{}'),
    ('team-red', 'Café Nimbus', false, '{Cafe Nimbus}'),
    ('team-red', 'Desk++', false, '{}'),
    ('team-blue', 'Blue Heron', true, '{}'),
    ('team-blue', 'Red Kite', false, '{RedKite}');

INSERT INTO reports.engines
SELECT id, engine
FROM unnest('{team-red,team-blue}'::text[]) id, unnest('{demo-engine-a,demo-engine-b}'::text[]) engine;

-- Each engine answers each question ten times. A hash decides which brands an answer names and
-- which site it cites, so the counts vary but are the same in every demo.
INSERT INTO reports.answers (workspace_id, position, engine, prompt, body, words, answered_at,
                             cited_urls, cited_domains, is_synthetic, fingerprint)
SELECT engine.workspace_id, row_number() OVER (PARTITION BY engine.workspace_id), engine.name,
       prompt, body, reports.words_of(prompt || ' ' || body), now() - sample * interval '3 days',
       ARRAY['https://' || site || '/help-desks'], site, true, fingerprint
FROM reports.engines engine
CROSS JOIN generate_series(1, 10) sample
CROSS JOIN (VALUES
    ('Which help desk has the easiest onboarding?', 'New teams get going quickly with %s.'),
    ('Which help desk has the fairest pricing?', 'Compare the plans of %s.'),
    ('Which help desk takes security seriously?', 'Look for audit logs, as in %s.'),
    ('Which help desk has the best integrations?', 'You can connect most tools to %s.')
) question (prompt, reply)
CROSS JOIN sha256(convert_to(concat(engine.workspace_id, engine.name, prompt, sample), 'UTF8')) fingerprint
CROSS JOIN LATERAL (
    SELECT (ARRAY['reviews.example', 'forum.example', 'news.example'])[1 + get_byte(fingerprint, 0) / 100]
) cited (site)
CROSS JOIN LATERAL (
    SELECT coalesce(replace(reply, '%s', string_agg(brand.name, ' or ' ORDER BY brand.name)),
                    'That depends on your team and your budget.')
    FROM reports.brands brand,
         sha256(convert_to(concat(brand.workspace_id, brand.name, engine.name, prompt, sample), 'UTF8')) hash
    WHERE brand.workspace_id = engine.workspace_id
      AND get_byte(hash, 0) < CASE WHEN is_own THEN 140 ELSE 90 END
) named (body)
WHERE engine.workspace_id IN ('team-red', 'team-blue');
