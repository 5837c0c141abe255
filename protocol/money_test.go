package protocol_test

import (
	"math"
	"strconv"
	"testing"

	"example.com/runhost/protocol"
)

func TestMoneyIsParsedExactlyAndShownReadably(t *testing.T) {
	for _, tc := range []struct{ text, decimal, shown string }{
		{"0", "0", "$0.00"},
		{"5", "5", "$5.00"},
		{"100", "100", "$100.00"},
		{".1", "0.1", "$0.10"},
		{"0.0123", "0.0123", "$0.0123"},
		{"1.235", "1.235", "$1.24"},
		{"0.99999", "0.99999", "$1.00"},
		{"0.013500000000000002", "0.0135", "$0.0135"},
		{"1.5e-7", "0.00000015", "<$0.0001"},
		{"1e-30", "0.000000001", "<$0.0001"},
		{"999999999.999999999", "999999999.999999999", "$1000000000.00"},
	} {
		got, err := protocol.ParseMoney(tc.text)
		if err != nil || got.Decimal() != tc.decimal || got.String() != tc.shown {
			t.Errorf("%s: %s, %s, %v", tc.text, got.Decimal(), got, err)
		}
	}
}

func TestMoneyRefusesWhatIsNoAmount(t *testing.T) {
	for _, text := range []string{"", ".", "-1", "NaN", "Inf", "1/3", "0x10", "1,5", "1e10", "1e9999999"} {
		if got, err := protocol.ParseMoney(text); err == nil {
			t.Errorf("%q became %s", text, got)
		}
	}
}

func FuzzMoneyAgreesWithFloatsAndSurvivesBeingWritten(f *testing.F) {
	for _, seed := range []string{"0", "5.", ".1", "0.0000000005", "1e9", "1E-999", "0e999", "1000000000.000000001"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		money, err := protocol.ParseMoney(text)
		if err != nil {
			return
		}
		dollars, err := strconv.ParseFloat(text, 64)
		nanos := dollars * float64(protocol.Dollar)
		if err != nil || math.Abs(float64(money)-nanos) > 1+nanos*1e-15 || money > protocol.MaxMoney || dollars > 0 && money <= 0 {
			t.Errorf("%q became %s, but is %v (%v)", text, money.Decimal(), dollars, err)
		}
		if again, err := protocol.ParseMoney(money.Decimal()); err != nil || again != money {
			t.Errorf("%s came back as %s (%v)", money.Decimal(), again.Decimal(), err)
		}
	})
}
