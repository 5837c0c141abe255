package option

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"

	"example.com/runhost/internal/budget"
	"example.com/runhost/protocol"
)

func parseDollars(text string) (protocol.Money, error) {
	if text == "" {
		return 0, errors.New("the amount is empty; a shell takes $5 for a variable, so write 5 or '$5'")
	}
	if strings.Contains(text, ",") {
		return 0, errors.New("a comma in an amount is ambiguous; write 1500 or 1.50")
	}
	text = strings.TrimSuffix(strings.ToLower(text), "usd")
	return protocol.ParseMoney(strings.Trim(text, "$ "))
}

var (
	tokenCount   = regexp.MustCompile(`^(\d{1,20}(?:\.\d{1,20})?(?:e\+?\d{1,2})?) ?([kmb]?)(?: ?tokens)?$`)
	groupedCount = regexp.MustCompile(`^\d{1,3}([,_]\d{3})+$`)
	dottedCount  = regexp.MustCompile(`^\d{1,3}\.\d{3}$`) // 500.000 is half a million in much of the world
)

func parseTokens(text string) (int64, error) {
	if groupedCount.MatchString(text) {
		text = strings.NewReplacer(",", "", "_", "").Replace(text)
	}
	errForm := errors.New("tokens are a whole number that is not negative, such as 500000, 500k or 1.5m")
	parts := tokenCount.FindStringSubmatch(strings.ToLower(text))
	if parts == nil || dottedCount.MatchString(text) {
		return 0, errForm
	}
	count, _ := new(big.Rat).SetString(parts[1])
	count.Mul(count, big.NewRat(map[string]int64{"": 1, "k": 1e3, "m": 1e6, "b": 1e9}[parts[2]], 1))
	switch {
	case !count.IsInt():
		return 0, errForm
	case count.Cmp(big.NewRat(budget.MaxTokens, 1)) > 0:
		return 0, fmt.Errorf("tokens can be at most %d", budget.MaxTokens)
	}
	return count.Num().Int64(), nil
}

func parseCount(text string) (int, error) {
	count, err := strconv.ParseUint(strings.TrimSuffix(text, ".0"), 10, 31)
	if err != nil {
		return 0, fmt.Errorf("expected a whole number from 0 to %d", math.MaxInt32)
	}
	return int(count), nil
}

func parseFraction(text string) (float64, error) {
	const largest = 1000
	number, isPercent := strings.CutSuffix(text, "%")
	fraction, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if isPercent {
		fraction /= 100
	}
	switch {
	case err != nil || math.IsNaN(fraction) || fraction < 0 || fraction > largest:
		return 0, errors.New("expected a fraction such as 0.25, or a percentage such as 25%")
	case fraction >= 1 && !isPercent:
		if fraction >= 100 { // not every option takes so much
			fraction = 25
		}
		return 0, fmt.Errorf("a bare value of 1 or more is ambiguous; write a percentage with its sign, such as %v%%", fraction)
	}
	return fraction, nil
}

func parseDuration(text string) (time.Duration, error) {
	const longest = 365 * 24 * time.Hour
	text = strings.ReplaceAll(strings.ToLower(text), " ", "")
	days, rest := uint64(0), text
	if before, after, found := strings.Cut(text, "d"); found {
		if count, err := strconv.ParseUint(before, 10, 16); err == nil {
			days, rest = count, "0s"+after
		}
	}
	duration, err := time.ParseDuration(rest)
	if err != nil || duration < 0 {
		return 0, errors.New("expected a duration with its unit, such as 90s, 10m, 2h or 1d")
	}
	whole := time.Duration(days) * 24 * time.Hour
	if duration > longest-whole {
		return 0, errors.New("a duration can be at most a year")
	}
	return whole + duration, nil
}

func parseBool(text string) (bool, error) {
	value, err := strconv.ParseBool(text)
	if err != nil {
		return false, errors.New("expected true or false")
	}
	return value, nil
}
