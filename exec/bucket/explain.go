package bucket

import (
	"context"
	"errors"
	"net/http"
	"net/url"

	"github.com/minio/minio-go/v7"

	"github.com/millrace-sql/millrace/sql"
)

// Explain turns an error of the Client into a *sql.Error that names the cause. A missing key, and nothing else,
// is sql.UndefinedFile. The message reads "could not VERB s3://NAME/KEY: …". Nil and context.Canceled pass through.
func (b *Bucket) Explain(verb, key string, err error) error {
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	failure := func(code sql.Code, cause string) *sql.Error {
		return sql.Errorf(code, "could not %s %s%s/%s: %s", verb, Scheme, b.Name, key, cause)
	}
	server := b.Client.EndpointURL().Host
	var answer minio.ErrorResponse
	var transport *url.Error
	switch {
	case errors.As(err, &transport):
		return failure(sql.IOError, "the server "+server+" is unreachable: "+transport.Err.Error()).
			WithHint("Check the endpoint and the network.")
	case errors.Is(err, context.DeadlineExceeded):
		return failure(sql.IOError, "the server "+server+" did not answer in time")
	case !errors.As(err, &answer):
		return failure(sql.IOError, err.Error())
	case answer.Code == minio.NoSuchKey:
		return failure(sql.UndefinedFile, "no such object")
	case answer.Code == minio.NoSuchBucket:
		return failure(sql.UndefinedObject, "no such bucket at "+server).WithHint("Create the bucket, or check its name and the endpoint.")
	case answer.StatusCode == http.StatusForbidden && b.withheld:
		return failure(sql.InsufficientPrivilege, "access denied to an anonymous request").WithHint(untrustedHint)
	case answer.StatusCode == http.StatusForbidden || answer.StatusCode == http.StatusUnauthorized:
		// The server's own message may quote the request's credentials.
		return failure(sql.InsufficientPrivilege, "access denied ("+answer.Code+")").
			WithHint("Check the bucket's policy and the credentials, which by default are AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.")
	case answer.StatusCode == http.StatusInsufficientStorage:
		return failure(sql.DiskFull, "the server "+server+" has no room left")
	default:
		return failure(sql.IOError, answer.Error()+" ("+answer.Code+")")
	}
}
