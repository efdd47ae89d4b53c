import js from '@eslint/js';
import globals from 'globals';
import typescript from 'typescript-eslint';

// Which folders of src/ each folder may import. Only main.ts sees them all.
const mayImport = {
  common: [],
  helm: ['common'],
  policy: ['common'],
  kube: ['common'],
  ledger: ['common', 'helm', 'kube', 'policy'],
  rules: ['common', 'helm', 'policy'],
  audit: ['common', 'kube', 'rules', 'policy'],
  admission: ['common', 'helm', 'policy', 'rules', 'audit'],
  tls: ['common', 'kube'],
  server: ['common', 'admission'],
  install: ['common', 'kube', 'policy', 'tls', 'audit'],
  scan: ['common', 'helm', 'kube', 'ledger', 'policy', 'rules', 'audit', 'admission'],
  migrate: ['common', 'helm', 'kube', 'ledger', 'audit', 'scan'],
  report: ['common', 'audit', 'scan'],
  cli: [
    'common',
    'helm',
    'policy',
    'kube',
    'ledger',
    'rules',
    'audit',
    'admission',
    'tls',
    'install',
    'scan',
    'migrate',
    'report',
  ],
};

const importDirection = Object.entries(mayImport).map(([folder, allowed]) => ({
  files: [`src/${folder}/**`],
  rules: {
    'no-restricted-imports': [
      'error',
      {
        patterns: [
          ...[...Object.keys(mayImport), 'main']
            .filter((other) => other !== folder && !allowed.includes(other))
            .map((other) => ({
              regex: `^(\\.\\./)+${other}(/|$)`,
              message: `src/${folder} may import only: ${allowed.join(', ')}.`,
            })),
          { regex: '^(\\.\\./)+(sandbox|bench|test)/', message: 'That folder is not shipped.' },
          ...(folder === 'kube'
            ? []
            : [{ regex: '^@kubernetes/client-node', message: 'Go through src/kube.' }]),
        ],
      },
    ],
  },
}));

export default typescript.config(
  { ignores: ['dist', 'node_modules'] },
  js.configs.recommended,
  typescript.configs.recommended,
  {
    languageOptions: { globals: globals.node },
    rules: {
      '@typescript-eslint/no-unused-vars': ['error', { ignoreRestSiblings: true }],
      complexity: ['error', 10],
      'max-depth': ['error', 3],
    },
  },
  {
    files: ['src/**/*.ts', 'sandbox/**/*.ts', 'bench/**/*.ts'],
    extends: [typescript.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
    },
  },
  { files: ['test/**'], languageOptions: { globals: { ...globals.jest, document: 'readonly' } } },
  { files: ['**/*.browser.js'], languageOptions: { globals: globals.browser } },
  { files: ['**/*.js', '**/*.cjs'], rules: { '@typescript-eslint/no-require-imports': 'off' } },
  importDirection,
);
