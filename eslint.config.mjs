import js from '@eslint/js';
import globals from 'globals';
import typescript from 'typescript-eslint';

// Which folders of src/ each folder may import.
const BASICS = ['util', 'model', 'policy'];
const mayImport = {
  util: [],
  model: ['util'],
  policy: ['util', 'model'],
  kube: ['util', 'model'],
  ledger: BASICS,
  rules: BASICS,
  sources: [...BASICS, 'kube', 'ledger'],
  audit: [...BASICS, 'kube', 'rules'],
  server: [...BASICS, 'kube', 'ledger', 'rules', 'sources', 'audit'],
  commands: [...BASICS, 'kube', 'ledger', 'rules', 'sources', 'audit', 'server'],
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
  { ignores: ['coverage', 'dist', 'node_modules'] },
  js.configs.recommended,
  typescript.configs.recommended,
  {
    languageOptions: { globals: globals.node },
    rules: {
      '@typescript-eslint/no-unused-vars': ['error', { ignoreRestSiblings: true }],
      complexity: ['error', 10],
      'max-depth': ['error', 3],
      // Prettier leaves long comments and strings as they are.
      'max-len': ['error', { code: 100 }],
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
  {
    files: ['test/**'],
    languageOptions: { globals: { ...globals.jest, document: 'readonly' } },
    // A test's name, and a message that it expects, are easier to find in one piece.
    rules: {
      'max-len': [
        'error',
        {
          code: 100,
          ignoreStrings: true,
          ignoreTemplateLiterals: true,
          ignoreRegExpLiterals: true,
        },
      ],
    },
  },
  { files: ['**/*.browser.js'], languageOptions: { globals: globals.browser } },
  { files: ['**/*.js', '**/*.cjs'], rules: { '@typescript-eslint/no-require-imports': 'off' } },
  importDirection,
);
