package protocol

import (
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"strings"
	"sync"
)

// Money is an amount in nano-dollars. On the wire it is a JSON number of dollars.
type Money int64

// Units of Money.
const (
	Cent   Money = 10_000_000
	Dollar Money = 100 * Cent

	// MaxMoney leaves room to add amounts without overflow.
	MaxMoney = 1_000_000_000 * Dollar
)

// The short exponent keeps the exact arithmetic below cheap.
var decimalAmount = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?$`)
})

// ParseMoney reads a decimal number of dollars exactly, rounding to the nearest
// nano-dollar. A positive amount never becomes zero.
func ParseMoney(text string) (Money, error) {
	const maxDigits = 400
	if len(text) > maxDigits || !decimalAmount().MatchString(text) {
		return 0, errors.New("an amount must be a decimal number of dollars that is not negative, such as 2.50")
	}
	exact, _ := new(big.Rat).SetString(text)
	if exact.Sign() == 0 {
		return 0, nil
	}
	exact.Mul(exact, big.NewRat(int64(Dollar), 1)).Add(exact, big.NewRat(1, 2))
	nanos := new(big.Int).Quo(exact.Num(), exact.Denom())
	if !nanos.IsInt64() || Money(nanos.Int64()) > MaxMoney {
		return 0, fmt.Errorf("an amount must be at most %s", MaxMoney)
	}
	return max(Money(nanos.Int64()), 1), nil
}

// Decimal returns the exact number of dollars, such as "0.0123".
func (m Money) Decimal() string {
	if m < 0 {
		return "-" + (-m).Decimal()
	}
	text := fmt.Sprintf("%d.%09d", int64(m/Dollar), int64(m%Dollar))
	return strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
}

// String formats m for people: to the cent, or to a hundredth of one below a dollar.
func (m Money) String() string {
	const finest = Cent / 100
	switch {
	case m < 0:
		return "-" + (-m).String()
	case m > 0 && m < finest/2:
		return "<$0.0001"
	}
	step := Cent
	if m < Dollar {
		step = finest
	}
	whole, fraction, _ := strings.Cut(((m + step/2) / step * step).Decimal(), ".")
	return "$" + whole + "." + fraction + "00"[min(len(fraction), 2):]
}

// MarshalJSON writes a number of dollars.
func (m Money) MarshalJSON() ([]byte, error) { return []byte(m.Decimal()), nil }

// UnmarshalJSON reads a number of dollars. As usual, null changes nothing.
func (m *Money) UnmarshalJSON(data []byte) (err error) {
	if string(data) != "null" {
		*m, err = ParseMoney(string(data))
	}
	return err
}
