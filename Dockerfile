# Any image with Node.js 24, npm and a shell will do.
ARG BASE_IMAGE=node:24-slim

FROM ${BASE_IMAGE} AS build
WORKDIR /app
COPY package.json package-lock.json ./
# Without --ignore-scripts, `prepare` would try to build before the sources are here.
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY tsconfig.json ./
COPY src src
RUN npm run build && npm prune --omit=dev --ignore-scripts --no-audit --no-fund

# Plain JavaScript, which .ci/release builds once for every architecture.
FROM scratch AS app
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/dist dist
COPY package.json LICENSE ./

FROM ${BASE_IMAGE}
ENV NODE_ENV=production
# Left alone, V8 grows its heap far past what Foothold keeps. With a smaller young generation, requests in flight
# would outlive it, and bring on a full collection every few seconds.
ENV NODE_OPTIONS="--max-old-space-size=192 --max-semi-space-size=8"
# glibc would keep the buffers of a list's pages, and what each of V8's threads has freed.
ENV MALLOC_MMAP_THRESHOLD_=131072
ENV MALLOC_ARENA_MAX=1
WORKDIR /app
COPY --from=app / ./
# A number, so that the kubelet can verify runAsNonRoot.
USER 65532:65532
EXPOSE 10250
ENTRYPOINT ["node", "/app/dist/cli/main.js"]
CMD ["--help"]
