package parser

import (
	"strings"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/internal/lexer"
)

// Valid SQL that the tree cannot hold, by the words that start it. A phrase comes before any that it extends.
var (
	otherStatements = phrases(`analyze, analyse, call, checkpoint, cluster, comment,
		do, grant, import foreign schema, listen, load, lock, merge, notify,
		reassign owned, refresh materialized view, reindex, revoke,
		security label, vacuum`)
	// otherObjects follow CREATE, ALTER or DROP.
	otherObjects = phrases(`access method, aggregate, cast, collation, constraint trigger, conversion, database,
		default conversion, default privileges, domain, event trigger, extension, foreign data wrapper, foreign table,
		global temporary, global temp, group, index, language, large object, local temporary, local temp,
		operator, owned, policy, procedural language, procedure, publication, recursive view, routine, rule, schema,
		sequence, server, statistics, subscription, system, tablespace, temporary table, temporary view, temporary,
		temp table, temp view, temp, text search, transform, trigger, trusted, type, unique index, unlogged`)
	unalterableObjects = phrases("function, view")
	// otherAlterations follow ALTER TABLE t, or the like for a query.
	otherAlterations = phrases(`add column, add constraint, add, alter column, alter, attach partition, cluster on,
		depends on, detach partition, disable, drop column, drop constraint, drop, enable, force, inherit, no, not of, of,
		owner to, rename, replica identity, reset, set access method, set logged, set schema, set tablespace,
		set unlogged, set without, validate constraint`)
	otherTableClauses = phrases(`as, comment, distributed, inherits, like, of, on commit, partition by, partition of,
		tablespace, using, without oids`)
	otherConstraints   = phrases("check, foreign key, unique")
	addedConstraints   = phrases("constraint, check, exclude, foreign key, primary key, unique, watermark for")
	otherKeyClauses    = phrases("deferrable, include, initially, not deferrable, using index, with")
	otherColumnClauses = phrases(`check, collate, comment, compression, deferrable, initially, not deferrable, references, unique`)
	otherSetForms      = phrases("constraints, role, session authorization, xml option")
	explainForms       = phrases("analyze, analyse, verbose, execute, declare, merge, refresh")

	explainOptions = lexer.Words("analyze analyse verbose costs settings buffers wal timing summary format")
)

// rewrites says what to write in place of some of those.
var rewrites = map[string]string{
	"ALTER VIEW":             "Use CREATE OR REPLACE VIEW.",
	"ALTER FUNCTION":         "Use CREATE OR REPLACE FUNCTION.",
	"CREATE TEMPORARY TABLE": "Leave out TEMPORARY, and drop the table when you are done.",
	"CREATE TEMPORARY VIEW":  "Leave out TEMPORARY, and drop the view when you are done.",
}

func phrases(list string) [][]string {
	var all [][]string
	for phrase := range strings.SplitSeq(list, ",") {
		all = append(all, strings.Fields(phrase))
	}
	return all
}

// refuse fails at pos if one of the phrases is next, and names it after the words that led to it.
func (p parser) refuse(phrases [][]string, lead string, pos int) {
	for _, phrase := range phrases {
		if p.At(phrase...) {
			construct := strings.ToUpper(strings.TrimSpace(lead + " " + strings.Join(phrase, " ")))
			p.Fail(sql.Unsupported(construct).At(pos).WithHint("%s", rewrites[construct]))
		}
	}
}
