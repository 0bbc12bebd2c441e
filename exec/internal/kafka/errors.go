package kafka

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/millrace-sql/millrace/sql"
)

var (
	forbidden = []*kerr.Error{
		kerr.TopicAuthorizationFailed, kerr.GroupAuthorizationFailed, kerr.ClusterAuthorizationFailed, kerr.TransactionalIDAuthorizationFailed,
	}
	// outdated are the ends of a producer that a new one is spared.
	outdated = []*kerr.Error{
		kerr.ProducerFenced, kerr.InvalidProducerEpoch, kerr.InvalidProducerIDMapping, kerr.UnknownProducerID, kerr.InvalidTxnState,
		kerr.TransactionAbortable, kerr.ConcurrentTransactions, kerr.OutOfOrderSequenceNumber, kerr.OperationNotAttempted,
		kerr.TransactionCoordinatorFenced, kerr.UnknownServerError,
	}
)

// explain words a client's error for a user, and decides by its code whether it passes. task completes "could not".
func (a *access) explain(err error, task string) error {
	if known, ok := errors.AsType[*sql.Error](err); ok {
		return known
	}
	answer, answered := errors.AsType[*kerr.Error](err)
	switch {
	case err == nil || errors.Is(err, context.Canceled):
		return err
	case !answered:
		return a.unreachable(err)
	case answer == kerr.SaslAuthenticationFailed:
		return sql.Errorf(sql.InvalidPassword, "Kafka refused the user or the password").
			WithHint("Check them, and that the user has a password for sasl_mechanism = '%s'.", a.mechanism)
	case answer == kerr.UnsupportedSaslMechanism || answer == kerr.IllegalSaslState:
		return sql.Errorf(sql.InvalidAuthorization, "Kafka does not offer the SASL mechanism %s on this listener", strings.ToUpper(a.mechanism)).
			WithHint("Check the port and the option sasl_mechanism, or leave out user and password.")
	case slices.Contains(forbidden, answer):
		return sql.Errorf(sql.InsufficientPrivilege, "could not %s: %v", task, err).WithHint("Grant it in Kafka's ACLs.")
	case slices.Contains(outdated, answer):
		return sql.Errorf(sql.SerializationFailure, "could not %s: %v", task, err)
	case answer.Retriable:
		return sql.Errorf(sql.ConnectionFailure, "could not %s: %v", task, err)
	default:
		return sql.Errorf(sql.ObjectNotInPrerequisiteState, "could not %s: %v", task, err)
	}
}

func (a *access) unreachable(err error) *sql.Error {
	fault := sql.Errorf(sql.UnableToConnect, "could not reach Kafka at %s: %v", strings.Join(a.brokers, ","), err)
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return fault.WithHint("Name the broker's certificate authority in tls_ca_file, and the broker as its certificate does.")
	}
	if failed, ok := errors.AsType[*net.OpError](err); ok && failed.Op == "dial" {
		return fault.WithHint("Check the option brokers, and that the addresses in the brokers' advertised.listeners can be reached.")
	}
	return fault.WithHint("Check that the port is Kafka's, and whether its listener wants tls = true, or user and password.")
}

// isMissing reports whether err says that a topic does not exist.
func isMissing(err error) bool { return err != nil && sql.AsError(err).Code == sql.UndefinedTable }

const startAgain = "Create the query again to go on from what the topic holds now."

// whileReading gives a topic that has gone missing under a reader the hint that suits.
func whileReading(err error) error {
	if isMissing(err) {
		return sql.AsError(err).WithHint("It was deleted while it was being read. Drop the query.")
	}
	return err
}

func errReplaced(p partition) error {
	return sql.Errorf(sql.SnapshotTooOld, "topic %q was deleted and created anew, so its saved offsets mean nothing", p.Topic).WithHint(startAgain)
}

func errLost(p partition, wanted, first int64) error {
	if wanted >= first {
		return sql.Errorf(sql.SnapshotTooOld, "partition %s ended before the next offset to read, %d", p.name(), wanted).
			WithDetail("The partition has lost records, or the offset never existed.").WithHint(startAgain)
	}
	return sql.Errorf(sql.SnapshotTooOld, "offsets %d to %d of partition %s were deleted before they were read", wanted, first-1, p.name()).
		WithHint("%s A longer retention.ms prevents this.", startAgain)
}
