import { malformed } from '../../format-errors.ts';

const COMMENT = /\/\/[^\n]*|\/\*.*?\*\//;
const STRING = /"[^"\\]*(?:\\[^\n\r\u2028\u2029][^"\\]*)*"|'[^'\\]*(?:\\[^\n\r\u2028\u2029][^'\\]*)*'/;
const OTHER = /\/\*|\s+|\w+|./;
const LEXEMES = new RegExp(`${COMMENT.source}|${STRING.source}|${OTHER.source}`, 'gs');
const BLANK = /^(?:\s|\/[/*])/;
const OPENERS = ['"', "'", '/*'];

/**
 * The text with no comments, and with 0 for each option's value in braces, on the same lines. None of those bears on
 * data. protobufjs refuses some good ones, and takes quadratic time over others and over a string with no end.
 */
export function trimmedProto(text: string): string {
  let trimmed = '';
  let previous = '';
  let valueDepth = 0;
  for (const [lexeme] of text.matchAll(LEXEMES)) {
    if (OPENERS.includes(lexeme)) throw malformed(`it has a ${lexeme} that is never closed`);
    if (BLANK.test(lexeme)) {
      trimmed += blankFor(lexeme);
      continue;
    }
    const isInValue = valueDepth > 0 || (lexeme === '{' && previous === '=');
    previous = lexeme;
    if (isInValue && lexeme === '{') valueDepth++;
    if (isInValue && lexeme === '}') valueDepth--;
    if (!isInValue) trimmed += lexeme;
    else trimmed += valueDepth === 0 ? '0' : blankFor(lexeme);
  }
  if (valueDepth > 0) throw malformed("it has an option's value that is never closed");
  return trimmed;
}

function blankFor(lexeme: string): string {
  return lexeme.replace(/[^\n]+/g, ' ');
}
