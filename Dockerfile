FROM node:24-slim AS build
WORKDIR /build
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY tsconfig.json ./
COPY scripts scripts
COPY deploy/chart/files deploy/chart/files
COPY src src
RUN npm run build

FROM node:24-slim
# The bundle and its dependencies' licence notices. It writes no file, so the root file system can be read-only.
COPY --from=build /build/dist /app
# The C library would keep a pool of freed memory for each of Node's threads, about 8 MiB in all.
ENV MALLOC_ARENA_MAX=1
# V8 would size its young generation by the memory limit, and with none take 100 MiB more under load.
ENV NODE_OPTIONS=--max-semi-space-size=4
USER 65532:65532
EXPOSE 8443 8080
ENTRYPOINT ["node", "/app/release-guard.js"]
CMD ["serve"]
