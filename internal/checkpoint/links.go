package checkpoint

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"example.com/runhost/internal/files"
	"example.com/runhost/internal/git"
)

// A Link is a symbolic link that has another target in the folder than in checkpoints, because its own leads to the user's files.
type Link struct {
	Own    string `json:"own"`
	OnDisk string `json:"onDisk"`
}

// TurnLinks gives each of [Config.Links] that has its own target the other one. Call it once there is a base.
func (s *Store) TurnLinks() error { return s.turnLinks(slices.Collect(maps.Keys(s.Links))) }

func (s *Store) turnLinks(names []string) (err error) {
	for _, name := range names {
		if link, ok := s.Links[name]; ok && s.linkLeadsTo(name, link.Own) {
			err = errors.Join(err, files.Remove(s.onDisk(name)), os.Symlink(link.OnDisk, s.onDisk(name)))
		}
	}
	return err
}

func (s *Store) linkLeadsTo(name, target string) bool {
	found, err := os.Readlink(s.onDisk(name))
	return err == nil && found == target && files.LeadsThroughFolders(s.Root, name)
}

// turnedLinks returns the base's entries for the links that differ from it only by having been turned.
func (s *Store) turnedLinks(sinceBase git.Edits) (entries git.Entries) {
	for _, e := range sinceBase {
		if link, ok := s.Links[e.Path]; ok && s.linkLeadsTo(e.Path, link.OnDisk) {
			entries = append(entries, git.Entry{Object: e.Old, Path: e.Path})
		}
	}
	return entries
}

// isOutsideCone reports whether an entry's file may be absent without being deleted. A turned link has
// that mark for another reason, which is to hide it from the agent's git.
func (s *Store) isOutsideCone(e git.Entry) bool {
	_, turned := s.Links[e.Path]
	return e.Skipped() && (!turned || files.Exists(filepath.Join(s.Repo.GitDir, "info", "sparse-checkout")))
}
