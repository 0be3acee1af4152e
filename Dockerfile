FROM node:26.15.1-slim AS build
WORKDIR /app
COPY package.json package-lock.json* .npmrc* ./
RUN npm install --ignore-scripts --no-audit --no-fund
COPY . .
RUN npx nest build --all && npm prune --omit=dev --ignore-scripts --no-audit --no-fund
# Files keep the modes of the checkout, which under a strict umask only their owner could read.
RUN chmod -R a+rX package.json dist infra

FROM node:26.15.1-slim
WORKDIR /app
ENV NODE_ENV=production
COPY --from=build /app/package.json ./
COPY --from=build /app/node_modules ./node_modules
COPY --from=build /app/dist ./dist
COPY --from=build /app/infra ./infra
USER node
CMD ["node", "--heap-growing-percent=60", "dist/apps/orders/main.js"]
