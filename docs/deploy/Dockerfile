# From the top of the repository: docker build -f docs/deploy/Dockerfile -t millrace .
# A container's ports are beyond loopback, so it needs a password:
#   docker run -e MILLRACE_PASSWORD -p 5433:5433 -v millrace:/data millrace start --listen :5433
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -o /root/image/millrace ./cmd/millrace \
 && mkdir -m 1777 /root/image/tmp /root/image/data

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /usr/share/zoneinfo /usr/share/zoneinfo
COPY --from=build --chown=65532:65532 /root/image /
USER 65532:65532
ENV MILLRACE_DATA_DIR=/data
ENTRYPOINT ["/millrace"]
