package config

import (
	"crypto/rand"
	"os"
	"path/filepath"
)

// claimName is the file in which [Init] leaves a random word. The user's home has a record of it, so a
// download that later takes the folder's place does not pass for it.
const claimName = "claim"

// claimOn returns what is recorded if the file at path is the user's own, whatever it holds.
func claimOn(path string) Trusted {
	word, _ := readText(filepath.Join(filepath.Dir(path), claimName), maxFileSize) // without one, no record matches
	return Trusted{Path: path, Hash: "claim " + string(word)}
}

// claim makes the config and executors files of dir the user's own, except one that someone else has put there.
func claim(dir string, env []string) error {
	if HomeDir(env) == "" || IsInsideRun(env) { // an agent must not vouch for what it writes
		return nil
	}
	var own []string
	for _, name := range []string{configName, executorsName} {
		path := filepath.Join(dir, StateDir, name)
		if _, err := os.Lstat(path); err != nil || claimOn(path).isRecorded(env) {
			own = append(own, path)
		}
	}
	if err := replaceFile(filepath.Join(dir, StateDir, claimName), []byte(rand.Text()+"\n")); err != nil {
		return err
	}
	for _, path := range own {
		if err := accept(env, claimOn(path)); err != nil {
			return err
		}
	}
	return nil
}
