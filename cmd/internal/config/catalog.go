package config

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"time"

	"example.com/runhost/cmd/internal/option"
	"example.com/runhost/harness"
	"example.com/runhost/harness/proc"
	"example.com/runhost/internal/budget"
	"example.com/runhost/internal/files"
)

const (
	catalogName    = "cache/openrouter-models.json"
	maxCatalogSize = 8 << 20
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
	search(cached)
	if len(list.Models) > 0 && !q.Refresh {
		return list, nil
	}

	fresh, err := fetchCatalog(ctx, cmp.Or(proc.Getenv(q.Env, openRouterVariable), openRouterURL))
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
	if err == nil && !wasFetched(path, text, env) {
		err = errors.New("there is no record that you fetched it as it is now")
	}
	if err == nil {
		err = json.Unmarshal(text, &cached)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return catalog{}, option.Errorf("%s is ignored (%w); contractor prices %s replaces it", path, err, option.Name("refresh_openrouter"))
	}
	if cached.FetchedAt.Before(budget.TableDate()) { // it then serves only for the models that the table lacks
		cached.Models = slices.DeleteFunc(cached.Models, func(price harness.Price) bool {
			_, builtIn := budget.Prices{}.Lookup(price.Model)
			return builtIn
		})
	}
	return cached, nil
}

// wasFetched looks for the record of a cache, which outlasts an editor's change of its spacing. Older
// records are of the very text.
func wasFetched(path string, text []byte, env []string) bool {
	var compact bytes.Buffer
	return json.Compact(&compact, text) == nil && Trusted{Path: path, Hash: hashOf(compact.Bytes())}.isRecorded(env) ||
		Trusted{Path: path, Hash: hashOf(text)}.isRecorded(env)
}

func (c catalog) store(dir string, env []string) error {
	data, err := json.Marshal(c)
	if err != nil {
		return err
	}
	if len(data) > maxCatalogSize {
		return fmt.Errorf("they are larger than the cache's limit of %d MiB", maxCatalogSize>>20)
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
