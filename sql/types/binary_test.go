package types

import (
	"encoding/hex"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/millrace-sql/millrace/sql"
)

func TestBinaryFormsArePostgreSQLs(t *testing.T) {
	// Each form is what PostgreSQL 15's send function returns.
	for _, c := range []struct {
		kind       Kind
		text, form string
	}{
		{Bool, "t", "01"},
		{Bool, "f", "00"},
		{Int2, "-32768", "8000"},
		{Int2, "7", "0007"},
		{Int4, "-2", "fffffffe"},
		{Int4, "2147483647", "7fffffff"},
		{Int8, "-9223372036854775808", "8000000000000000"},
		{Float4, "1.1", "3f8ccccd"},
		{Float4, "-Infinity", "ff800000"},
		{Float8, "-0", "8000000000000000"},
		{Float8, "1e+300", "7e37e43c8800759c"},
		{Numeric, "0", "0000000000000000"},
		{Numeric, "0.00", "0000000000000002"},
		{Numeric, "1", "00010000000000000001"},
		{Numeric, "-42.50", "0002000040000002002a1388"},
		{Numeric, "10000", "00010001000000000001"},
		{Numeric, "100000000.0", "00010002000000010001"},
		{Numeric, "0.0001", "0001ffff000000040001"},
		{Numeric, "0.00001", "0001fffe0000000503e8"},
		{Numeric, "12345.678", "0003000100000003000109291a7c"},
		{Numeric, "99999999999999999999999999999999999999", "000a0009000000000063270f270f270f270f270f270f270f270f270f"},
		{Numeric, "-0.00000000000000000000000000000000000001", "0001fff6400000260064"},
		{Numeric, "9999999999999999999999999999999999999.9", "000b0009000000010009270f270f270f270f270f270f270f270f270f2328"},
		{Text, "", ""},
		{Text, "né", "6ec3a9"},
		{Varchar, "ab", "6162"},
		{Date, "0001-01-01", "fff4dbf9"},
		{Date, "2000-01-01", "00000000"},
		{Date, "9999-12-31", "002c95d3"},
		{Timestamp, "1969-12-31 23:59:59.999999", "fffca2fec4c81fff"},
		{Timestamptz, "2026-03-04 05:06:07+00", "0002ef2a8bd3cdc0"},
		{Interval, "-1 mons +2 days -03:00:00", "fffffffd7c45140000000002ffffffff"},
	} {
		typ := Of(c.kind)
		value, err := Parse(typ, c.text)
		if err != nil {
			t.Fatal(err)
		}
		form := AppendBinary(nil, typ, value)
		if got := hex.EncodeToString(form); got != c.form {
			t.Errorf("%s %s is written %s, want %s", typ, c.text, got, c.form)
		}
		if back, err := ParseBinary(typ, form); err != nil || string(AppendText(nil, typ, back)) != c.text {
			t.Errorf("%s %s is read back as %s, %v", typ, c.text, AppendText(nil, typ, back), err)
		}
	}
}

func TestBinaryInputIsCheckedAsTextIs(t *testing.T) {
	money := Type{Kind: Numeric, Limited: true, Precision: 4, Scale: 2}
	for _, c := range []struct {
		typ  Type
		form string
		// want is the value's text, or a SQLSTATE.
		want sql.Code
	}{
		{Of(Int4), "0000000000000001", sql.InvalidBinaryRepresentation},
		{Of(Bool), "", sql.InvalidBinaryRepresentation},
		{Of(Text), "ff", sql.CharacterNotInRepertoire},
		{Of(Text), "6100", sql.CharacterNotInRepertoire},
		{Type{Kind: Varchar, Limited: true, Precision: 1}, "6162", sql.StringDataRightTruncation},
		{Of(Date), "7fffffff", sql.FeatureNotSupported},
		{Of(Date), "7ffffffe", sql.DatetimeFieldOverflow},
		{Of(Timestamp), "8000000000000000", sql.FeatureNotSupported},
		{Of(Timestamp), "7ffffffffffffffe", sql.DatetimeFieldOverflow},
		{Type{Kind: Timestamp, Limited: true}, "000000000007a120", "2000-01-01 00:00:01"},
		{Of(Numeric), "0000", sql.InvalidBinaryRepresentation},
		{Of(Numeric), "0001000000000000", sql.InvalidBinaryRepresentation},
		{Of(Numeric), "00010000000000002710", sql.InvalidBinaryRepresentation},
		{Of(Numeric), "0000000012340000", sql.InvalidBinaryRepresentation},
		{Of(Numeric), "0000000000004000", sql.InvalidBinaryRepresentation},
		{Of(Numeric), "00000000c0000000", sql.FeatureNotSupported},
		{Of(Numeric), "00017fff000000000001", sql.NumericValueOutOfRange},
		{Of(Numeric), "00018000400000020001", "0.00"},
		{Of(Numeric), "00020000000000010001270f", "1.9"},
		{money, "000200000000000300010032", "1.01"},
		{money, "00010000000000000064", sql.NumericValueOutOfRange},
	} {
		data, err := hex.DecodeString(c.form)
		if err != nil {
			t.Fatal(err)
		}
		value, err := ParseBinary(c.typ, data)
		got := sql.Code(AppendText(nil, c.typ, value))
		if err != nil {
			got = sql.AsError(err).Code
		}
		if got != c.want {
			t.Errorf("%s %s gives %s, want %s", c.typ, c.form, got, c.want)
		}
	}
}

func TestBinaryNumericsSurviveTheRoundTrip(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		coefficient := new(big.Int)
		for range random.IntN(MaxDigits + 1) {
			coefficient.Add(shiftBig(coefficient, 1), big.NewInt(max(random.Int64N(16)-6, 0)))
		}
		want, err := DecimalFromBig(coefficient, random.Int64N(MaxDigits+1))
		if err != nil {
			t.Fatal(err)
		}
		if random.IntN(2) == 0 {
			want = want.Neg()
		}
		if got, err := ParseBinary(Of(Numeric), want.appendBinary(nil)); err != nil || got.Decimal != want {
			t.Fatalf("%s is read back as %s, %v", want, got.Decimal, err)
		}
	}
}
