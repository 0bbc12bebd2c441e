package rest

import (
	"net/http"

	"github.com/millrace-sql/millrace/sql"
)

// Unavailable answers for a JobManager that does not lead, in the form of any other failure.
func Unavailable(w http.ResponseWriter, cause error) {
	respond(w, nil, statusError{http.StatusServiceUnavailable, sql.AsError(cause)})
}
