// What one would build instead of the gateway's ranking. A search is (query, limit) => names.
import pg from 'pg';

const wordsOf = (text) => text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];

/** The textbook's, over all of a tool's text as one field. */
export function bm25(tools, k1 = 1.2, b = 0.75) {
  const texts = tools.map(({ name, title, description, rest }) => wordsOf(`${name} ${title} ${description} ${rest}`));
  const meanLength = texts.flat().length / texts.length;
  return (query, limit) => {
    const hits = tools.map(({ name }) => ({ name, score: 0 }));
    for (const word of new Set(wordsOf(query))) {
      const counts = texts.map((text) => text.filter((one) => one === word).length);
      const idf = Math.log((texts.length + 1) / (counts.filter(Boolean).length + 0.5));
      counts.forEach((count, at) => {
        hits[at].score += (idf * count) / (count + k1 * (1 - b + (b * texts[at].length) / meanLength));
      });
    }
    hits.sort((x, y) => y.score - x.score);
    return hits.slice(0, limit).map(({ name }) => name);
  };
}

/** English stemming, weighted fields, a GIN index, and ts_rank over any of the query's words. */
export async function postgresSearch(stack, tools) {
  const client = new pg.Client(stack.env.TENANTGATE_DATABASE_URL);
  await client.connect();
  await client.query('CREATE TEMPORARY TABLE tools (name text, words tsvector)');
  for (const { name, title, description, rest } of tools) {
    await client.query(
      `INSERT INTO tools VALUES ($1, setweight(to_tsvector('english', $2), 'A') || setweight(to_tsvector('english', $3), 'B')
         || setweight(to_tsvector('english', $4), 'C') || setweight(to_tsvector('english', $5), 'D'))`,
      [name, ...[title, name, description, rest].map((text) => wordsOf(text).join(' '))],
    );
  }
  await client.query('CREATE INDEX ON tools USING gin (words); ANALYZE tools');
  const text = `SELECT name FROM tools, to_tsquery('english', $1) AS query WHERE words @@ query
                ORDER BY ts_rank(words, query, 1) DESC, name LIMIT $2`;
  async function search(query, limit) {
    const { rows } = await client.query({ name: 'search', text, values: [wordsOf(query).join(' | '), limit] });
    return rows.map(({ name }) => name);
  }
  return { search, close: () => client.end() };
}
