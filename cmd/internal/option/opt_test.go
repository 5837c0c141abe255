package option_test

import (
	"slices"
	"strings"
	"testing"

	"example.com/runhost/cmd/internal/option"
)

func byFlag(t *testing.T, r *option.Request, flag string) option.Option {
	t.Helper()
	options := r.Options()
	i := slices.IndexFunc(options, func(o option.Option) bool { return o.Flag == flag })
	if i < 0 {
		t.Fatalf("there is no flag --%s", flag)
	}
	return options[i]
}

func TestFlagsTakeAmountsAsPeopleWriteThem(t *testing.T) {
	t.Parallel()
	for given, want := range map[string]string{
		"budget=5": "5", "budget=$5": "5", "budget= $ 0.05 ": "0.05", "budget=5 USD": "5", "budget=2.5$": "2.5", "budget=1e-12": "0.000000001",
		"token-budget=500k": "500000", "token-budget=1.5M": "1500000", "token-budget=500,000": "500000", "token-budget=5e5": "500000",
		"overage-percent=0.25": "0.25", "overage-percent=25%": "0.25", "overage-percent=150 %": "150%", "overage-percent=0": "0",
		"wait-for-reset=2h": "2h0m0s", "wait-for-reset=1d 30m": "24h30m0s", "wait-for-reset=0": "0s",
		"max-iterations=010": "10", "write=false": "false",
	} {
		flag, text, _ := strings.Cut(given, "=")
		value := byFlag(t, new(option.Request), flag).Value
		if err := value.Set(text); err != nil || value.String() != want || value.IsZero() {
			t.Errorf("--%s: got %q, %v, want %q", given, value, err, want)
		}
	}
}

func TestAnUnclearAmountIsRefusedWithItsMend(t *testing.T) {
	t.Parallel()
	for given, want := range map[string]string{
		"budget=": "'$5'", "budget=1,500": "ambiguous", "budget=-5": "not negative", "budget=NaN": "decimal number", "budget=1e99": "at most",
		"token-budget=500.000": "whole number", "token-budget=1,5m": "whole number", "token-budget=0.5": "whole number", "token-budget=9e18": "at most",
		"overage-percent=25": "such as 25%", "overage-percent=nan": "fraction", "overage-percent=-1%": "fraction",
		"idle-timeout=30": "with its unit", "idle-timeout=-1h": "with its unit", "idle-timeout=400d": "a year",
		"max-iterations=-1": "whole number", "write=maybe": "true or false",
	} {
		flag, text, _ := strings.Cut(given, "=")
		value := byFlag(t, new(option.Request), flag).Value
		if err := value.Set(text); err == nil || !strings.Contains(err.Error(), want) || !value.IsZero() {
			t.Errorf("--%s: got %v, want %q", given, err, want)
		}
	}
}
