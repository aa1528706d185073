// Covers all the JavaScript in the repository, so ESLint runs from its top.
'use strict';

const js = require('@eslint/js');
const stylistic = require('@stylistic/eslint-plugin');
const globals = require('globals');

module.exports = [
  { ignores: ['build*/', '**/build/', '.cache/'] },
  js.configs.recommended,
  {
    languageOptions: { globals: globals.node },
    rules: { 'eqeqeq': ['error', 'smart'], 'no-var': 'error', 'prefer-const': 'error' },
  },
  { files: ['**/*.js'], languageOptions: { sourceType: 'commonjs' } },
  {
    files: ['tests/viewers/**', 'tests/views/**', 'cli/page/**'],
    languageOptions: { sourceType: 'module', globals: globals.browser },
  },
  {
    files: ['usdt/node/**/*.js', 'tests/node/**/*.js', 'docs/examples/node/**/*.js'],
    plugins: { style: stylistic },
    rules: {
      'strict': ['error', 'global'],
      'style/comma-dangle': ['error', 'always-multiline'],
      'style/indent': ['error', 2],
      'style/max-len': ['error', 100],
      'style/quotes': ['error', 'single', { avoidEscape: true }],
      'style/semi': 'error',
    },
  },
];
