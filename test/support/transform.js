const { createHash } = require('node:crypto');
const { readFileSync } = require('node:fs');
const { transformSync, version } = require('esbuild');

/** What esbuild makes of imports and exports. It runs on loading, so it would count as covered. */
const MODULE_WIRING =
  /^(var \w+ = (?:__toESM\()?require\(|var \w+_exports =|__export\(|module\.exports)/gm;

const OWN_TEXT = readFileSync(__filename, 'utf8');

// The same loaders as the build, so that tests import what the bundle does.
module.exports = {
  process(source, path) {
    const isCode = /(?<!\.browser)\.[jt]s$/.test(path);
    const { code, map } = transformSync(source, {
      loader: isCode ? 'ts' : 'text',
      format: 'cjs',
      // Jest has only require, which then stands in for import().
      supported: { 'dynamic-import': false },
      target: 'node20',
      sourcefile: path,
      sourcemap: true,
    });
    return {
      code: isCode ? code.replace(MODULE_WIRING, '/* istanbul ignore next */ $1') : code,
      // Given the map as text, coverage would count the lines of the output and not of the source.
      map: JSON.parse(map),
    };
  },

  // Jest's own key would keep serving old output after a change to this file or to esbuild.
  getCacheKey(source, path, { configString, instrument }) {
    const inputs = [OWN_TEXT, version, source, path, configString, instrument];
    return createHash('sha256').update(JSON.stringify(inputs)).digest('hex').slice(0, 32);
  },
};
