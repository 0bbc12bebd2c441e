package setting

import (
	"slices"
	"strings"
)

// ServerVersion is the PostgreSQL release whose behaviour drivers may assume.
const ServerVersion = "15.0"

const timeoutHint = "Give milliseconds, or a number with one of the units ms, s, min and h."

// A definition describes one setting.
type definition struct {
	name, initial, description string
	// reported settings are sent to the client at the start and whenever they change.
	reported bool
	// accept returns the form to keep of a value, and whether the server honours it. Without it the setting is fixed.
	accept func(value string) (string, bool)
	// whole says that accept takes all that PostgreSQL does, so that any other value is a mistake.
	whole bool
	hint  string
}

// definitions are in the order of SHOW ALL.
var definitions = []definition{
	{name: "application_name", reported: true, description: "The name of the client's application.",
		accept: anyText},
	{name: "bytea_output", initial: "hex", description: "The output format of bytea.", accept: oneOf("hex")},
	{name: "check_function_bodies", initial: "on", description: "A function's body is checked when it is created, with either value.",
		accept: acceptBoolean, whole: true, hint: "Use on or off."},
	{name: "client_encoding", initial: "UTF8", reported: true, description: "The client's character set.",
		accept: acceptEncoding, hint: "Text is always UTF8. With psql, set PGCLIENTENCODING=UTF8."},
	{name: "client_min_messages", initial: "notice", description: "The least severe message that the client is sent.",
		accept: oneOf("debug5", "debug4", "debug3", "debug2", "debug1", "debug", "log", "info", "notice", "warning", "error"),
		whole:  true, hint: "Use notice, warning or error."},
	{name: "DateStyle", initial: "ISO, MDY", reported: true, description: "The format of dates and times.",
		accept: acceptDateStyle, hint: "Dates are always in ISO form. Use to_char for another."},
	{name: "default_table_access_method", initial: "heap", description: "What the catalogs call the storage of a table.", accept: oneOf("heap")},
	{name: "default_tablespace", description: "There are no tablespaces.", accept: oneOf(""), hint: "There are no tablespaces."},
	{name: "default_transaction_isolation", initial: "read committed", description: "The isolation level of new transactions.",
		accept: acceptIsolation, hint: isolationHint},
	{name: "default_transaction_read_only", initial: "off", reported: true, description: "Whether new transactions refuse writes.",
		accept: acceptBoolean, whole: true, hint: "Use on or off."},
	{name: "escape_string_warning", initial: "on", description: "No string draws this warning, as all conform to the standard.",
		accept: acceptBoolean, whole: true, hint: "Use on or off."},
	{name: "extra_float_digits", initial: "1", description: "Floats are shown in their shortest exact form.",
		accept: oneOf("1", "2", "3"), hint: "Use 1, 2 or 3, which all show floats exactly."},
	{name: "idle_in_transaction_session_timeout", initial: "0", description: "How long a transaction may be idle; 0 is no limit.",
		accept: acceptTimeout, whole: true, hint: timeoutHint},
	{name: "in_hot_standby", initial: "off", reported: true, description: "Whether the server is a read-only standby."},
	{name: "integer_datetimes", initial: "on", reported: true, description: "Whether binary times are integers."},
	{name: "IntervalStyle", initial: "postgres", reported: true, description: "The format of intervals.", accept: oneOf("postgres")},
	{name: "is_superuser", initial: "on", reported: true, description: "Whether the user may do everything."},
	{name: "jit", initial: "off", description: "Queries are never compiled to machine code.", accept: spellings("off", "false", "no", "0")},
	{name: "lc_collate", initial: "C", description: "Text sorts by its bytes."},
	{name: "lock_timeout", initial: "0", description: "How long a statement may wait for another transaction; 0 is no limit.", accept: acceptTimeout, whole: true, hint: timeoutHint},
	{name: "max_identifier_length", initial: "63", description: "The most bytes in a name."},
	{name: "max_index_keys", initial: "32", description: "The most columns of an index that drivers ask about."},
	{name: "password_encryption", initial: "scram-sha-256", description: "How passwords are stored.", accept: oneOf("scram-sha-256")},
	{name: "role", initial: "none", description: "A session always acts as its own user.", accept: oneOf("none")},
	{name: "row_security", initial: "on", description: "There are no row policies, so either value shows all rows.",
		accept: acceptBoolean, whole: true, hint: "Use on or off."},
	{name: "search_path", initial: "public", description: "The schemas in which names are looked up.",
		accept: acceptSearchPath, hint: "Tables are in the schema public. Name system tables in full, as in millrace.queries."},
	{name: "server_encoding", initial: "UTF8", reported: true, description: "The server's character set."},
	{name: "server_version", initial: ServerVersion, reported: true, description: "The PostgreSQL release that the server follows."},
	{name: "server_version_num", initial: "150000", description: "The same release as a number."},
	{name: "session_authorization", reported: true, description: "The session's user.",
		accept: oneOf(), hint: "Connect again as the other user."},
	{name: "standard_conforming_strings", initial: "on", reported: true, description: "Whether a backslash in '…' is an ordinary character.",
		accept: spellings("on", "true", "yes", "1")},
	{name: "statement_timeout", initial: "0", description: "How long a statement may run; 0 is no limit.", accept: acceptTimeout, whole: true,
		hint: timeoutHint},
	{name: "synchronous_commit", initial: "on", description: "A commit is always durable before it returns.",
		accept: spellings("on", "true", "yes", "1")},
	{name: timeZone, initial: "UTC", reported: true, description: "The zone in which times are read and shown.",
		accept: acceptZone, whole: true, hint: "Use an IANA name such as Europe/Paris, or a number of hours east of Greenwich."},
	{name: "transaction_isolation", initial: "read committed", description: "The isolation level of this transaction.",
		accept: acceptIsolation, hint: isolationHint},
	{name: "transaction_read_only", initial: "off", description: "Whether this transaction refuses writes.",
		accept: acceptBoolean, whole: true, hint: "Use on or off."},
}

func anyText(value string) (string, bool) { return value, true }

// oneOf accepts the given values, in any case.
func oneOf(values ...string) func(string) (string, bool) {
	return func(value string) (string, bool) {
		value = strings.ToLower(value)
		return value, slices.Contains(values, value)
	}
}

// spellings accepts one value under several names, and keeps the first.
func spellings(names ...string) func(string) (string, bool) {
	return func(value string) (string, bool) {
		return names[0], slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, value) })
	}
}

// acceptEncoding takes SQL_ASCII too, which asks for no conversion. psql sends it in the C locale.
func acceptEncoding(value string) (string, bool) {
	switch strings.ToUpper(strings.NewReplacer("-", "", "_", "", "'", "").Replace(value)) {
	case "UTF8", "UNICODE":
		return "UTF8", true
	case "SQLASCII":
		return "SQL_ASCII", true
	}
	return "", false
}

// acceptDateStyle takes any order of fields, since a date whose meaning would depend on it is refused.
func acceptDateStyle(value string) (string, bool) {
	order := "MDY"
	for word := range strings.SplitSeq(strings.ToUpper(value), ",") {
		switch word = strings.TrimSpace(word); word {
		case "ISO":
		case "MDY", "DMY", "YMD":
			order = word
		case "EURO", "EUROPEAN":
			order = "DMY"
		case "US", "NONEURO", "NONEUROPEAN":
			order = "MDY"
		default:
			return "", false
		}
	}
	return "ISO, " + order, true
}

func acceptSearchPath(value string) (string, bool) {
	schemas := strings.Split(strings.NewReplacer(`"`, "", " ", "").Replace(value), ",")
	others := slices.DeleteFunc(schemas, func(schema string) bool { return schema == "$user" || schema == "pg_catalog" })
	return value, slices.Equal(others, []string{"public"})
}
