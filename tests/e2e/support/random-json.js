// Random JSON text from a seed, with what JavaScript's own JSON would round or reorder.
import { createHash } from 'node:crypto';

const MAX_DEPTH = 4;
const CHARACTER_ENDS = [0x80, 0x80, 0x800, 0x10000, 0x110000];

/** A function that gives the next value, written as the gateway prints it. */
export function randomJson(seed) {
  let draws = 0;
  const below = (limit) => createHash('sha256').update(`${seed} ${draws++}`).digest().readUInt32BE() % limit;
  const oneOf = (...choices) => choices[below(choices.length)];
  const some = (most, make) => Array.from({ length: below(most + 1) }, (_, index) => make(index));

  const digits = (most) => below(10) + some(most, () => below(10)).join('');
  const number = () =>
    oneOf('', '-') +
    oneOf('0', `9${digits(30)}`) +
    oneOf('', `.${digits(30)}`) +
    oneOf('', oneOf('e', 'E+', 'e-') + digits(2));
  const characters = () =>
    some(12, () => String.fromCodePoint(below(oneOf(...CHARACTER_ENDS))).toWellFormed()).join('');
  const member = (index, depth) =>
    `${JSON.stringify(characters().replaceAll('\0', '') + index)}:${value(depth)}`;

  function value(depth) {
    return [
      () => oneOf('null', 'true', 'false'),
      number,
      () => JSON.stringify(characters()),
      () => `[${some(5, () => value(depth + 1))}]`,
      () => `{${some(5, (index) => member(index, depth + 1))}}`,
    ][below(depth < MAX_DEPTH ? 5 : 3)]();
  }
  return () => value(0);
}
