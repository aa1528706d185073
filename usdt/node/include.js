// The folder that holds <traceprobe.h>, for the build of a native module.
'use strict';

const fs = require('node:fs');
const path = require('node:path');

const packed = path.join(__dirname, 'headers');

module.exports = fs.existsSync(packed) ? packed : path.dirname(__dirname);
