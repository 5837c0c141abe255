package option

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Class says what harm an option could do if someone other than the user chose its value.
type Class string

// The classes. An option is either harmless, or has one or more of the others.
const (
	Runs     Class = "runs"   // chooses a program to run
	Reads    Class = "reads"  // reaches the machine's files or variables
	Spends   Class = "spends" // changes who pays, how much, or how it is counted
	Harmless Class = "harmless"
)

// Harms lists the classes that a [Gate] stops, the gravest first.
var Harms = []Class{Runs, Reads, Spends}

// Gate is a place where options arrive from someone other than the user. It stops every option
// that is not harmless, unless the option's own allow tag names it.
type Gate string

// The gates.
const (
	Config Gate = "config" // a config file that is not the user's own, until it is trusted
	MCP    Gate = "mcp"    // a model's call, under the server's bound for that class
	Job    Gate = "job"    // a line of a fleet's job file
)

func (o Option) isClassed() bool {
	isUnknown := func(c Class) bool { return !slices.Contains(Harms, c) }
	return slices.Equal(o.class, []Class{Harmless}) || len(o.class) > 0 && !slices.ContainsFunc(o.class, isUnknown)
}

// Stops returns the classes for which g stops o, the gravest first. An Option with no class has them all.
func (g Gate) Stops(o Option) []Class {
	if slices.Contains(o.allow, g) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(Harms), func(c Class) bool { return o.class != nil && !slices.Contains(o.class, c) })
}

// Powers says what o's value does as a key of the config file. The lines are safe to print.
func (o Option) Powers() (powers []string) {
	does := cmp.Or(o.does, string(o.class[0])+" %q")
	if !strings.Contains(does, "%q") {
		return []string{o.Key + " " + does}
	}
	for _, text := range o.Texts() {
		if *text != "" || o.Value.Type() == "list" { // white space can name a file or a program
			powers = append(powers, o.Key+" "+fmt.Sprintf(does, *text))
		}
	}
	if powers == nil && o.Default != "" { // to blank a default may turn a guard off
		return []string{o.Key + " is empty"}
	}
	return powers
}
