package rest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace-sql/millrace/cluster"
	"github.com/millrace-sql/millrace/sql"
)

const (
	defaultRejectedRows, maxRejectedRows = "100", 1000
	// rejectedCharacters keeps maxRejectedRows of any length within resultBytes.
	rejectedCharacters = 2048
)

func checkpoints(_ *http.Request, q cluster.Query) (any, error) {
	history := listOf(q.Checkpoints(), func(_ int, c cluster.Checkpoint) object {
		return object{
			"id": c.ID, "status": "COMPLETED", "checkpointed_size": c.Bytes, "end_to_end_duration": c.Duration.Milliseconds(),
			"trigger_timestamp": c.CompletedAt.UnixMilli() - c.Duration.Milliseconds(), "latest_ack_timestamp": c.CompletedAt.UnixMilli(),
		}
	})
	slices.Reverse(history)
	var latest object
	if len(history) > 0 {
		latest = history[0]
	}
	return object{"latest": object{"completed": latest}, "history": history}, nil
}

func exceptions(_ *http.Request, q cluster.Query) (any, error) {
	failures, failed := q.Failures(), q.Restarts
	if q.State == cluster.Failed {
		failed++
	}
	// The present error is not among them if it came before this leader, or from outside the job's tasks. A lack of slots is none.
	if q.Error != nil && q.State != cluster.Created && (len(failures) == 0 || *failures[len(failures)-1].Cause != *q.Error) {
		failures = append(slices.Clip(failures), cluster.Failure{Cause: q.Error})
	}
	entries := listOf(failures, func(_ int, f cluster.Failure) object {
		lines := slices.DeleteFunc([]string{f.Cause.Message, f.Cause.Detail, f.Cause.Hint}, func(line string) bool { return line == "" })
		return object{
			"exceptionName": f.Cause.Code, "stacktrace": strings.Join(lines, "\n"), "timestamp": known(f.At.UnixMilli(), !f.At.IsZero()), "error": f.Cause,
		}
	})
	slices.Reverse(entries)
	return object{"exceptionHistory": object{"entries": entries, "truncated": failed > len(entries)}}, nil
}

func (a *API) rejectedRows(r *http.Request, q cluster.Query) (any, error) {
	limit, err := strconv.Atoi(cmp.Or(r.URL.Query().Get("limit"), defaultRejectedRows))
	if err != nil || limit < 1 || limit > maxRejectedRows {
		return nil, sql.Errorf(sql.InvalidParameterValue, "limit must be a number from 1 to %d", maxRejectedRows)
	}
	var rows [][]*string
	if q.RejectedRows > 0 {
		response, err := a.run(r.Context(), identityOf(r), fmt.Sprintf(
			`SELECT source, split, "position", reason, left(detail, %[1]d), left(raw, %[1]d), floor(extract(epoch FROM rejected_at) * 1000)::bigint
			FROM millrace.rejected_rows WHERE query = %s ORDER BY rejected_at DESC, "position" DESC LIMIT %d`,
			rejectedCharacters, quoteText(q.Name), limit))
		if err != nil {
			return nil, err
		}
		rows = response.Results[0].Rows
	}
	return object{"total": q.RejectedRows, "rows": listOf(rows, func(_ int, row []*string) object {
		return object{
			"source": row[0], "split": row[1], "position": (*json.Number)(row[2]), "reason": row[3], "detail": row[4], "raw": row[5],
			"timestamp": (*json.Number)(row[6]),
		}
	})}, nil
}
