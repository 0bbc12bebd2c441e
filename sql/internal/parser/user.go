package parser

import (
	"regexp"
	"strings"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/internal/ast"
	"github.com/millrace-sql/millrace/sql/internal/lexer"
	"github.com/millrace-sql/millrace/sql/statement"
)

var (
	userVerbs = lexer.Words("create alter drop")
	// plainUserOptions are true of every user. PostgreSQL's createuser spells them out.
	plainUserOptions = lexer.Words("nocreatedb nocreaterole inherit noreplication nobypassrls")
	otherUserOptions = phrases(`admin, bypassrls, connection limit, createdb, createrole, in database, in group, in role,
		noinherit, rename, replication, reset, role, set, sysid, unencrypted password, user, valid until`)

	beforePassword = regexp.MustCompile(`(?i)password['"]?\s*=?\s*$`)
)

func (p parser) atUsers() bool {
	return p.Peek().In(userVerbs) && (p.Ahead(1).Is("user") || p.Ahead(1).Is("role"))
}

func (p parser) manageUsers() *ast.ManageUsers {
	verb, noun := p.Next(), p.Next()
	lead := verb.Text + " " + noun.Text
	s := statement.ManageUsers{Verb: statement.UserVerb(strings.ToUpper(verb.Text))}
	if p.At("mapping", "for") || p.At("mapping", "if") {
		p.Refuse(strings.ToUpper(lead) + " MAPPING")
	}
	if s.Verb == statement.DropUser {
		s.IfExists = p.Accept("if", "exists")
		for more := true; more; more = p.Accept(",") {
			s.Names = append(s.Names, p.userName())
		}
		return &ast.ManageUsers{ManageUsers: s}
	}
	if pos := p.Pos(); s.Verb == statement.AlterUser && (p.Accept("current_user") || p.Accept("session_user") || p.Accept("current_role")) {
		s.Names = []statement.Name{{Pos: pos}}
	} else {
		s.Names = []statement.Name{p.userName()}
	}
	for p.Accept("with"); p.Peek().Kind != lexer.End; {
		p.userOption(&s, lead)
	}
	if s.Verb == statement.CreateUser && s.Login == nil {
		s.Login = new(noun.Is("user"))
	}
	return &ast.ManageUsers{ManageUsers: s}
}

func (p parser) userName() statement.Name {
	name := p.Ident()
	return statement.Name{Text: name.Name, Pos: name.Pos}
}

func (p parser) userOption(s *statement.ManageUsers, lead string) {
	switch first := p.Peek(); {
	case p.Accept("password", "null"):
		setOnce(p, first, &s.Password, "")
	case p.Accept("password"), p.Accept("encrypted", "password"):
		if p.Peek().Kind != lexer.String {
			p.unexpectedUserOption()
		}
		setOnce(p, first, &s.Password, p.Next().Text)
	case p.Accept("superuser"), p.Accept("nosuperuser"):
		setOnce(p, first, &s.Superuser, first.Is("superuser"))
	case p.Accept("login"), p.Accept("nologin"):
		setOnce(p, first, &s.Login, first.Is("login"))
	case p.Accept("read", "only"), p.Accept("in", "role", "pg_read_all_data"):
		setOnce(p, first, &s.ReadOnly, true)
	case p.Accept("read", "write"):
		setOnce(p, first, &s.ReadOnly, false)
	case first.In(plainUserOptions):
		p.Next()
	default:
		p.refuse(otherUserOptions, lead+" with", first.Pos)
		p.unexpectedUserOption()
	}
}

func setOnce[T any](p parser, option *lexer.Token, field **T, value T) {
	if *field != nil {
		p.Fail(sql.Errorf(sql.SyntaxError, "conflicting or redundant options").At(option.Pos))
	}
	*field = &value
}

// unexpectedUserOption does not quote the token, which may be a password.
func (p parser) unexpectedUserOption() {
	p.Fail(sql.Errorf(sql.SyntaxError, "syntax error in the options of a user").At(p.Pos()).
		WithHint("The options are PASSWORD 'text', SUPERUSER, NOSUPERUSER, READ ONLY, READ WRITE, LOGIN and NOLOGIN."))
}

// withoutPassword keeps the lexer's error from quoting a password that lacks its closing quote.
func withoutPassword(err *sql.Error, text string) *sql.Error {
	if err.Pos == 0 || !beforePassword.MatchString(text[max(0, err.Pos-100):err.Pos-1]) {
		return err
	}
	discreet := *err
	discreet.Message, _, _ = strings.Cut(err.Message, " at or near ")
	return &discreet
}
