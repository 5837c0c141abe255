package config

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"path/filepath"
	"strconv"
	"strings"
	"time"
	"unicode"

	"example.com/runhost/cmd/internal/option"
	"example.com/runhost/harness"
	"example.com/runhost/internal/budget"
	"example.com/runhost/internal/files"
	"example.com/runhost/protocol"
)

const (
	// openRouterVariable replaces OpenRouter's base URL.
	openRouterVariable = "CONTRACTOR_OPENROUTER_URL"
	openRouterURL      = "https://openrouter.ai/api/v1"

	catalogName    = "cache/openrouter-models.json"
	maxCatalogSize = 32 << 20
	catalogTimeout = 20 * time.Second
)

// catalog is the cache of OpenRouter's prices.
type catalog struct {
	FetchedAt time.Time       `json:"fetchedAt"`
	Models    []harness.Price `json:"models"`

	path string // from where it was read
}

// PriceQuery asks for the prices that the runs in a folder use.
type PriceQuery struct {
	Dir     string // absolute
	Env     []string
	Query   string // words that a model's name must hold; empty lists all
	Refresh bool   // fetch OpenRouter's catalog first
}

// PriceList answers a [PriceQuery].
type PriceList struct {
	Models    []harness.Price `json:"models"`
	FetchedAt time.Time       `json:"fetchedAt,omitzero"` // of OpenRouter's catalog, if there is one
	Refreshed bool            `json:"refreshed"`
	Notices   []string        `json:"notices,omitempty"` // such as why a refresh failed
}

// FindPrices searches the embedded table and the cached catalog. It refreshes the catalog if asked
// to, or once if nothing matches. Without a network it answers from what it has, with a notice.
func FindPrices(ctx context.Context, q PriceQuery) (PriceList, error) {
	if err := checkFolder(q.Dir); err != nil {
		return PriceList{}, err
	}
	var list PriceList
	search := func(c catalog) {
		list.Models, list.FetchedAt = budget.Prices{}.With(c.Models).Search(q.Query), c.FetchedAt
	}
	cached, err := findCatalog(ctx, q.Dir, q.Env)
	if err != nil {
		list.Notices = append(list.Notices, err.Error())
	}
	if search(cached); len(list.Models) > 0 && !q.Refresh {
		return list, nil
	}

	fresh, err := fetchCatalog(ctx, cmp.Or(getenv(q.Env, openRouterVariable), openRouterURL))
	if err != nil {
		list.Notices = append(list.Notices, fmt.Sprintf("OpenRouter's prices could not be fetched, so only local ones are shown: %v", err))
		return list, ctx.Err()
	}
	search(fresh)
	list.Refreshed, list.Notices = true, nil
	if err := fresh.store(q.Dir, q.Env); err != nil {
		list.Notices = []string{fmt.Sprintf("OpenRouter's prices could not be cached, so runs will not use them: %v", err)}
	}
	return list, nil
}

// findCatalog reads the cache that serves dir, if there is one.
func findCatalog(ctx context.Context, dir string, env []string) (catalog, error) {
	path, err := nearest(ctx, dir, catalogName, env)
	if err != nil {
		return catalog{}, err
	}
	return readCatalog(path, env)
}

// readCatalog believes only what this user has fetched. By making every model look cheap, any other
// cache could make a run spend far more than its budget.
func readCatalog(path string, env []string) (catalog, error) {
	cached := catalog{path: path}
	text, err := readText(path, maxCatalogSize)
	if err == nil && !(Trusted{Path: path, Hash: hashOf(text)}).isRecorded(env) {
		err = errors.New("there is no record that you fetched it")
	}
	if err == nil {
		err = json.Unmarshal(text, &cached)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return catalog{}, option.Errorf("%s is ignored (%w); contractor prices %s replaces it", path, err, option.Name("refresh_openrouter"))
	}
	return cached, nil
}

func (c catalog) store(dir string, env []string) error {
	data, err := json.MarshalIndent(c, "", " ")
	if err != nil {
		return err
	}
	if err := files.HideStateDir(dir); err != nil {
		return err
	}
	path := filepath.Join(dir, StateDir, catalogName)
	if err := accept(env, Trusted{Path: path, Hash: hashOf(data)}); err != nil {
		return err
	}
	return replaceFile(path, data)
}

func fetchCatalog(ctx context.Context, baseURL string) (catalog, error) {
	ctx, cancel := context.WithTimeout(ctx, catalogTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimSuffix(baseURL, "/")+"/models", nil)
	if err != nil {
		return catalog{}, err
	}
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return catalog{}, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return catalog{}, fmt.Errorf("the server answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxCatalogSize+1))
	if err != nil {
		return catalog{}, err
	}
	if len(body) > maxCatalogSize {
		return catalog{}, fmt.Errorf("the reply is larger than %d MiB", maxCatalogSize>>20)
	}
	models, err := parseModels(body)
	return catalog{FetchedAt: time.Now().UTC().Truncate(time.Second), Models: models}, err
}

// parseModels reads the reply to GET /models. It skips a model with no fixed price, such as a
// router, whose prices are -1.
func parseModels(body []byte) ([]harness.Price, error) {
	var reply struct{ Data []json.RawMessage }
	if json.Unmarshal(body, &reply) != nil {
		return nil, errors.New("the reply is not a list of models")
	}
	var models []harness.Price
	for _, raw := range reply.Data {
		var model struct {
			ID      string
			Pricing struct {
				Prompt, Completion json.Number
				CacheRead          json.Number `json:"input_cache_read"`
				CacheWrite         json.Number `json:"input_cache_write"`
			}
		}
		unprintable := func(r rune) bool { return !unicode.IsPrint(r) }
		if json.Unmarshal(raw, &model) != nil || model.ID == "" || strings.ContainsFunc(model.ID, unprintable) {
			continue
		}
		input, hasInput := perMillion(model.Pricing.Prompt)
		output, hasOutput := perMillion(model.Pricing.Completion)
		if hasInput && hasOutput {
			price := harness.Price{Model: model.ID, Input: input, Output: output, Source: "openrouter"}
			price.CacheRead, _ = perMillion(model.Pricing.CacheRead)
			price.CacheWrite, _ = perMillion(model.Pricing.CacheWrite)
			models = append(models, price)
		}
	}
	if len(models) == 0 {
		return nil, errors.New("the reply lists no priced model")
	}
	return models, nil
}

// perMillion moves the decimal point of a price for one token, which keeps its digits exact.
func perMillion(perToken json.Number) (protocol.Money, bool) {
	dollars, err := perToken.Float64()
	if err != nil {
		return 0, false
	}
	price, err := protocol.ParseMoney(strconv.FormatFloat(dollars, 'f', -1, 64) + "e6")
	return price, err == nil
}
