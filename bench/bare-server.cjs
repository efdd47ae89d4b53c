// The ceiling: a node:https server that only parses a review and allows it.
const { readFileSync } = require('node:fs');
const { createServer, request: send } = require('node:https');

// At `/patcher` it also puts a finalizer back, which shows what a patch costs the API server.
const operation = {
  op: 'add',
  path: '/metadata/finalizers',
  value: ['backup.example.com/snapshot'],
};
const PATCH = Buffer.from(JSON.stringify([operation])).toString('base64');

function answerTo(url, uid) {
  if (!url.startsWith('/patcher')) return { uid, allowed: true };
  return { uid, allowed: true, patchType: 'JSONPatch', patch: PATCH };
}

/** At `/retainer` it first sets a claim's volume to Retain, which is the least a grace costs. */
function retain({ oldObject }, done) {
  const { API_URL, API_CA_PATH, API_TOKEN } = process.env;
  const url = `${API_URL}/api/v1/persistentvolumes/${oldObject.spec.volumeName}`;
  const headers = {
    authorization: `Bearer ${API_TOKEN}`,
    'content-type': 'application/merge-patch+json',
  };
  retain.ca ??= readFileSync(API_CA_PATH);
  send(url, { method: 'PATCH', headers, ca: retain.ca }, (answer) =>
    answer.resume().on('end', done),
  ).end(JSON.stringify({ spec: { persistentVolumeReclaimPolicy: 'Retain' } }));
}

const options = {
  cert: readFileSync(process.env.SSL_CERT_PATH),
  key: readFileSync(process.env.SSL_KEY_PATH),
  // As the guard's. With Node's 5 s, it may close a connection that the API server is about to use.
  keepAliveTimeout: 120_000,
};

createServer(options, (request, response) => {
  const chunks = [];
  request
    .on('data', (chunk) => chunks.push(chunk))
    .on('end', () => {
      const review = JSON.parse(Buffer.concat(chunks).toString()).request;
      const answer = () => {
        response.setHeader('content-type', 'application/json');
        response.end(
          JSON.stringify({
            apiVersion: 'admission.k8s.io/v1',
            kind: 'AdmissionReview',
            response: answerTo(request.url, review.uid),
          }),
        );
      };
      if (request.url.startsWith('/retainer') && review.operation === 'DELETE')
        retain(review, answer);
      else answer();
    });
}).listen(Number(process.env.PORT), '127.0.0.1');
