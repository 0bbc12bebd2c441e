package auth

import (
	"crypto/hmac"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"strconv"

	"github.com/xdg-go/scram"

	"github.com/millrace-sql/millrace/sql"
)

const (
	// iterations and saltBytes are PostgreSQL's defaults.
	iterations, saltBytes = 4096, 16
	// maxIterations bounds what a verifier that a client made can cost each HTTP request.
	maxIterations    = 1_000_000
	maxPasswordBytes = 1024
)

var (
	verifierForm = regexp.MustCompile(`^SCRAM-SHA-256\$(\d+):([^$]+)\$([A-Za-z0-9+/]{43}=):([A-Za-z0-9+/]{43}=)$`)
	md5Form      = regexp.MustCompile(`^md5[0-9a-f]{32}$`)
)

// A Verifier checks a password and cannot give it back. Its text is that of PostgreSQL's pg_authid.
type Verifier struct{ scram.StoredCredentials }

// verifierOf takes a password, or a verifier that a client has made of one, as psql's \password does.
func verifierOf(password string) (Verifier, error) {
	switch {
	case len(password) > maxPasswordBytes:
		return Verifier{}, sql.Errorf(sql.ProgramLimitExceeded, "a password is at most %d bytes", maxPasswordBytes)
	case md5Form.MatchString(password):
		return Verifier{}, sql.Unsupported("an MD5 password").WithHint("Give the password itself, or a SCRAM-SHA-256 verifier.")
	case !verifierForm.MatchString(password):
		salt := make([]byte, saltBytes)
		rand.Read(salt)
		return derive(password, scram.KeyFactors{Salt: string(salt), Iters: iterations})
	}
	v, err := parseVerifier(password)
	if err == nil && v.Matches("") {
		err = sql.Errorf(sql.InvalidParameterValue, "the password must not be empty")
	}
	return v, err
}

func derive(password string, factors scram.KeyFactors) (Verifier, error) {
	client, err := scram.SHA256.NewClient("", password, "")
	if err != nil {
		// PostgreSQL and its clients take a password that SASLprep refuses as it is.
		if client, err = scram.SHA256.NewClientUnprepped("", password, ""); err != nil {
			return Verifier{}, err
		}
	}
	stored, err := client.GetStoredCredentialsWithError(factors)
	return Verifier{stored}, err
}

func parseVerifier(text string) (v Verifier, _ error) {
	invalid := sql.Errorf(sql.InvalidParameterValue, "a SCRAM verifier needs a salt in base 64, and from 1 to %d iterations", maxIterations)
	parts := verifierForm.FindStringSubmatch(text)
	if parts == nil {
		return v, invalid
	}
	var salt []byte
	var errs [4]error
	v.Iters, errs[0] = strconv.Atoi(parts[1])
	salt, errs[1] = base64.StdEncoding.DecodeString(parts[2])
	v.StoredKey, errs[2] = base64.StdEncoding.DecodeString(parts[3])
	v.ServerKey, errs[3] = base64.StdEncoding.DecodeString(parts[4])
	if v.Salt = string(salt); errors.Join(errs[:]...) != nil || v.Iters < 1 || v.Iters > maxIterations {
		return Verifier{}, invalid
	}
	return v, nil
}

func (v Verifier) text() string {
	encode := base64.StdEncoding.EncodeToString
	return fmt.Sprintf("SCRAM-SHA-256$%d:%s$%s:%s", v.Iters, encode([]byte(v.Salt)), encode(v.StoredKey), encode(v.ServerKey))
}

// Matches reports whether v was made of password.
func (v Verifier) Matches(password string) bool {
	derived, err := derive(password, v.KeyFactors)
	return err == nil && hmac.Equal(derived.StoredKey, v.StoredKey)
}
