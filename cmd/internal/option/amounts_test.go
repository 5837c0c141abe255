package option

import (
	"strings"
	"testing"
	"time"

	"example.com/runhost/protocol"
)

func FuzzAnAmountIsNeverNegativeAndIsShownAsItIsRead(f *testing.F) {
	for _, seed := range []string{"5", "$ 2.50 USD", "1,500", "500.000", "1.5m tokens", "1e3k", "150%", "0.07", "-0", "0x1p-2", "1d 2h", "65535d", "3.0"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		readsBack[protocol.Money](t, text)
		readsBack[int64](t, text)
		readsBack[int](t, text)
		readsBack[float64](t, text)
		readsBack[time.Duration](t, text)
	})
}

func readsBack[T protocol.Money | int64 | int | float64 | time.Duration](t *testing.T, text string) {
	t.Helper()
	var first, second Opt[T]
	if first.Set(text) != nil {
		return
	}
	err := second.Set(first.String())
	// A percentage is shown to twelve digits.
	same := second == first || strings.HasSuffix(first.String(), "%") && float64(max(first.Value-second.Value, second.Value-first.Value)) < 1e-8
	if err != nil || first.Value < 0 || !same {
		t.Errorf("%q is the %s %v, which reads as %v (%v)", text, first.Type(), first, second, err)
	}
}

func TestABareOneIsRefusedUnlessItWasStored(t *testing.T) {
	t.Parallel()
	var o Opt[float64]
	for _, err := range []error{o.Set("1"), ReadJSON([]byte(`1`), &o), ReadJSON([]byte(`"1"`), &o)} {
		if err == nil || !strings.HasSuffix(err.Error(), "such as 1%") {
			t.Errorf("got %v", err)
		}
	}
	if err := o.Set("150"); err == nil || !strings.HasSuffix(err.Error(), "such as 25%") {
		t.Errorf("got %v, want an example that every option takes", err)
	}
	if err := o.UnmarshalJSON([]byte(`"1"`)); err != nil || o.Value != 1 || o.String() != "100%" {
		t.Errorf("a stored 1 is %v, %v", o, err)
	}
}
