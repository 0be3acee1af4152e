import { execa } from 'execa';
import * as fc from 'fast-check';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import which from 'which';
import { readCompose } from './compose.js';
import { readEnvFile } from './env-file.js';
import { Advice } from './paths.js';
import { condaBinaries } from './prerequisites.js';

const SHELL = { SHELL_SET: 'shell', SHELL_EMPTY: '' };
const read = (text) => readEnvFile(Buffer.from(text), SHELL);

const READ = [
  ['B=1\n   \nA=false', 'false'],
  ['B=1\n  # A comment\nA=false', 'false'],
  ['\uFEFFA=false\r\n', 'false'],
  ['\texport A = false  \r\n\r\n', 'false'],
  ['A:\u00A0false', 'false'],
  ['A=false # It\'s off, "really"', 'false'],
  ['A=true\nA="false"# Off', 'false'],
  ['A=', ''],
  ['A=a=b c', 'a=b c'],
  ["A=' $B #\\n\" '", ' $B #\\n" '],
  ['A="one\\ntwo #3"', 'one\ntwo #3'],
  ['A=C:\\new\\é', 'C:\\new\\é'],
  ['A=pa$$word$', 'pa$word$'],
  ['B=1\nA="$B ${B} ${C:-${B}0} ${B:+yes}${C+no}"', '1 1 10 yes'],
  ['A=${SHELL_EMPTY:-a}${SHELL_EMPTY-b}${SHELL_EMPTY?c}', 'a'],
  ['SHELL_SET=file\nA=$SHELL_SET', 'shell'],
  ["B='$C'\nA=$B", '$C'],
];

test.for(READ)('in %j, A is %j', ([text, value]) => {
  expect(read(text).A).toBe(value);
});

test.for<[string | Buffer, string]>([
  [Buffer.from('\uFEFFA=false', 'utf16le'), 'line 1: It is in UTF-16'],
  [Buffer.from('B=1\nA=é', 'latin1'), 'line 2: A has a character that is invisible or not UTF-8'],
  ['# Settings\rA=false\r', 'line 1: It ends in CR alone'],
  ['B=1\n\nA false', 'line 3: Expected NAME=value'],
  ['set A=false', 'line 1: Expected NAME=value'],
  ['A', 'line 1: Expected NAME=value'],
  ['A=false\u200B', 'A has a character that is invisible'],
  ['A="false\nB="1"', 'line 1: A has a quote that is not closed'],
  ['A="a"b', 'A has text after its closing quote'],
  ['A="C:\\temp"', 'A has a backslash in double quotes'],
  ['A=`false`', 'A is in backticks'],
  ['A=pass#word', 'A has a # that starts no comment'],
  ['A= # Empty', 'A has a # that starts no comment'],
  ['A=pa$sword', 'A refers to a variable that is not set'],
  ['A=${B', 'line 1: A ${…} is malformed'],
  ['A=${B:?Ask for it}', 'line 1: B must be set. Ask for it'],
])('%j is refused: %s', ([text, why]) => {
  expect(() => read(text)).toThrow(why);
});

const folder = mkdtempSync(join(tmpdir(), 'env-file-'));
afterAll(() => rmSync(folder, { recursive: true }));
const file = join(folder, 'compose.yml');

function writeCompose(services) {
  writeFileSync(file, `services:\n${services}`);
  return (variables) => readCompose([file], variables);
}

test.for([
  ['ports: ["127.0.0.1:${A}:80"]', 'app.ports.0: Expected a port from 1 to 65535'],
  ['env_file: .env', 'app.env_file: Only Docker reads it'],
  ['environment: { KEY: "${B:?}" }', 'KEY: B must be set'],
])('a service with %s is refused', ([setting, why]) => {
  expect(() => writeCompose(`  app:\n    ${setting}`)({ A: '70000' })).toThrow(why);
});

// `.ci/check-compose` installs it.
const compose = which.sync('docker-compose', {
  nothrow: true,
  path: `${condaBinaries('docker-compose')}:${process.env.PATH}`,
});

describe.skipIf(!compose)('Compose itself', () => {
  const SERVICES = `
  map: { image: none, environment: &shared { A: '\${A-unset}', B: '\${B:-\${A:+$$A}}', SHELL_SET: } }
  alias: { image: none, environment: *shared }
  list: { image: none, environment: ['C=c=\${A:-}', SHELL_SET] }`;

  async function expectToAgree(text) {
    const ours = writeCompose(SERVICES)(read(text));
    writeFileSync(join(folder, '.env'), text);
    const { stdout } = await execa(compose!, ['config', '--format=json'], {
      cwd: folder,
      env: { ...SHELL, HOME: folder },
      extendEnv: false,
    });
    // It prints a compose file, in which each dollar sign is escaped.
    const { services } = JSON.parse(stdout.replaceAll('$$', '$'));
    for (const name of ['map', 'alias', 'list'])
      expect(ours[name]!.environment).toEqual(services[name].environment);
  }

  test('reads each of those files as we do', async () => {
    for (const [text] of READ) await expectToAgree(text);
  }, 60_000);

  test('reads any other file as we do, unless we refuse it', async () => {
    const words = [
      'x',
      'n',
      'é',
      'B',
      '$B',
      '${B}',
      '${C:-',
      '${B:+',
      '${SHELL_EMPTY-',
      '$$',
      ' #',
    ];
    const piece = fc.constantFrom(...words, ...' \t\u00A0\u2003"\'`#\\${}=:-'.split(''));
    const line = fc.tuple(
      fc.constantFrom('A=', 'A=', 'B=', ' export A = ', 'A: ', '#', ''),
      fc.constantFrom('', '', '"', "'"),
      fc.array(piece, { maxLength: 5 }),
      fc.constantFrom('\n', '\r\n', ' # "x" \'y\'\n', ' \n'),
    );
    const files = fc
      .array(line, { minLength: 1, maxLength: 3 })
      .map((lines) =>
        lines
          .map(([start, quote, value, end]) => start + quote + value.join('') + quote + end)
          .join(''),
      )
      .map((text) => `B=b\n${text}`)
      .filter(isAccepted);
    await fc.assert(fc.asyncProperty(files, expectToAgree), { seed: 1, numRuns: 50 });
  }, 60_000);
});

function isAccepted(text) {
  try {
    return Boolean(read(text));
  } catch (error) {
    if (error instanceof Advice) return false;
    throw error;
  }
}
