// Made-up answers for the benchmarks, which are the same on every run.
import { once } from 'node:events';
import { createWriteStream } from 'node:fs';

export const BRANDS = [
  { name: 'Red Kite', aliases: ['RedKite', 'Red Kite Desk'], is_own: true },
  { name: 'Blue Heron', aliases: ['BlueHeron'] },
  { name: 'Café Nimbus', aliases: ['Cafe Nimbus'] },
  { name: 'Desk++', aliases: ['Desk Plus Plus'] },
  { name: 'Ticketry', aliases: ['Ticketry Cloud'] },
  { name: 'Helpwise Labs', aliases: ['HWL'] },
  { name: 'Supportal', aliases: ['Supportal One'] },
  { name: 'Answerly', aliases: ['Answerly AI'] },
  { name: 'Inboxeñ', aliases: ['Inboxen'] },
  { name: 'Queuebird', aliases: ['Queue Bird'] },
];

const WORDS = `the a of and to in for with that teams help desk support ticket answer inbox queue
  red blue customers quickly setup pricing plan agents reports integrations security workflow email
  chat knowledge base automation recommended popular reliable simple flexible small large growing
  it’s offers includes compared between however because although options features`.split(/\s+/);

const YEAR_MS = 365 * 86_400_000;

/**
 * Writes the brands and `count` answers on "onboarding" as JSON Lines. Each has about 550
 * characters and cites three of `domains` sites. Returns how many answers name each brand.
 */
export async function writeAnswers(file, count, domains) {
  let seed = 1;
  const below = (limit) => (seed = (seed * 48271) % 2147483647) % limit;
  const mentions = BRANDS.map(() => 0);
  const out = createWriteStream(file);
  for (const brand of BRANDS) out.write(`${JSON.stringify(brand)}\n`);

  for (let n = 0; n < count; n++) {
    const words = Array.from({ length: 75 }, () => WORDS[below(WORDS.length)]);
    BRANDS.forEach(({ name, aliases }, brand) => {
      if (below(4 + brand) > 0) return;
      words[brand * 7] = `${below(3) ? name : aliases[0]},`;
      mentions[brand]++;
    });
    const answer = {
      engine: `engine-${below(5)}`,
      prompt: 'Which help desk has the easiest onboarding?',
      text: words.join(' '),
      cited_urls: [1, 2, 3].map(() => `https://site-${below(below(domains) + 1)}.example/${n}`),
      time: Date.UTC(2025, 0, 1) + Math.floor((n / count) * YEAR_MS),
    };
    if (!out.write(`${JSON.stringify(answer)}\n`)) await once(out, 'drain');
  }
  await once(out.end(), 'finish');
  return mentions;
}
