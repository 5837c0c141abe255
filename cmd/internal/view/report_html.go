package view

import (
	"bufio"
	"cmp"
	"crypto/sha256"
	_ "embed" // the page and its style sheet
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"slices"
	"sync"
	"time"

	"example.com/runhost/cmd/internal/journal"
	"example.com/runhost/internal/checkpoint"
	"example.com/runhost/internal/clip"
	"example.com/runhost/protocol"
)

const (
	maxHTMLCycles = 200
	maxHTMLAnswer = 3 << 10
	openDiffs     = 3 // files that start unfolded, if they are short
	openDiffLines = 60
)

var (
	//go:embed report.html.tmpl
	pageText string
	//go:embed report.css
	styleSheet string
)

var pageTemplate = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("report").Funcs(template.FuncMap{
		"text": Sanitize, "line": SanitizeLine, "count": Count, "tokens": tokens,
		"clock":  func(at protocol.Time) string { return at.UTC().Format(clockLayout) },
		"answer": func(text string) string { return Sanitize(clip.Text(text, maxHTMLAnswer)) },
		"path":   func(name string) string { return SanitizeLine(Path(name)) },
		"who":    speaker,
	}).Parse(pageText))
})

// page is what the template shows.
type page struct {
	journal.Run
	Style                       template.CSS
	Policy                      string
	Title, Tone, StatusText     string
	OutcomeText, Problem        string
	FullTask, AsOf              string
	Alerts                      []string
	Tiles                       []tile
	Gauge                       *gauge
	Steps, Settings             []Fact
	SpendChart                  spendChart
	CostChart                   costChart
	Accounts                    []account
	Files                       []fileRow
	MoreFiles                   int
	Commits                     []string
	Chapters                    []chapter
	EarlierCycles, EarlierMarks int
}

type tile struct{ Label, Value, Note string }

type fileRow struct {
	checkpoint.Change
	Diff *fileDiff
	Open bool
}

// chapter is a stretch of the transcript, usually one cycle.
type chapter struct {
	Title   string
	Skipped int // steps that are left out before it
	Steps   []step
}

// HTML writes report.html: one file of bounded size, with no script, that loads nothing.
func (r Report) HTML(w io.Writer) error {
	s, now := r.Run.State, r.Now.UTC()
	files, err := r.fileRows()
	if err != nil {
		return err
	}
	hash := sha256.Sum256([]byte(styleSheet))
	p := page{
		Run:   r.Run,
		Style: template.CSS(styleSheet),
		Policy: "default-src 'none'; base-uri 'none'; form-action 'none'; style-src 'sha256-" +
			base64.StdEncoding.EncodeToString(hash[:]) + "'",
		Title: shortTask(s), Tone: tone(s), StatusText: words(s.Status), OutcomeText: Outcome(s, now), Problem: problem(s),
		FullTask: clip.Text(r.Run.Created.Task, maxTask), AsOf: now.Format(dateLayout),
		Alerts: Warnings(s, now), Tiles: tiles(s, now), Gauge: newGauge(s), Steps: r.steps(), Settings: r.settings(),
		SpendChart: newSpendChart(r.Run), CostChart: newCostChart(s.Plan, r.cycles(maxHTMLCycles)), Accounts: r.accounts(),
		Files: files, MoreFiles: len(r.files()) - len(files), Commits: r.commits(), Chapters: r.Excerpt.chapters(),
		EarlierCycles: max(len(r.Run.Log)-maxHTMLCycles, 0), EarlierMarks: max(len(r.Run.Timeline)-maxTimeline, 0),
	}
	out := bufio.NewWriter(w)
	return cmp.Or(pageTemplate().Execute(out, p), out.Flush())
}

func tone(s journal.State) string {
	switch s.Status {
	case protocol.StatusCompleted, protocol.StatusCloseEnough, protocol.StatusMaxIterations:
		return "good"
	case protocol.StatusFailed, protocol.StatusBlocked, journal.StatusLost:
		return "bad"
	case journal.StatusRunning:
		return "live"
	default:
		return "warn"
	}
}

func tiles(s journal.State, now time.Time) []tile {
	target := fmt.Sprintf("%.0f%% of %s", percentSpent(s), s.Plan.Target())
	green := cmp.Or(s.Green, &protocol.Checkpoint{}).Cycle
	all := []tile{
		{"Spent", s.Plan.Used(s.Spend).String(), join(" · ", when(s.Plan.Limited(), target), otherUnit(s))},
		{"Billed", s.PaidUSD.String(), when(s.PlanUSD > 0, s.PlanUSD.String()+" on a plan, not a bill")},
		{"Cycles", fmt.Sprint(s.Cycles), join(" · ", Duration(elapsed(s, now)), when(s.Green != nil, "last green: "+checked(green)))},
		{"Changed", "–", "no patch yet"},
	}
	if p := s.Patch; p != nil && !s.PatchDue {
		note := cmp.Or(when(p.FileCount > 0, lineCounts(p.Added, p.Deleted)), when(!s.Write, "a read-only run"))
		all[len(all)-1] = tile{"Changed", Count(p.FileCount, "file"), join(" · ", note, when(len(s.Applied) > 0, "applied"))}
	}
	return all
}

func (r Report) fileRows() ([]fileRow, error) {
	files := first(r.files(), maxListedFiles)
	var diffs map[string]*fileDiff
	if r.Patch != nil && len(files) > 0 {
		var err error
		if diffs, err = parseDiff(r.Patch); err != nil {
			return nil, err
		}
	}
	rows := make([]fileRow, len(files))
	for i, file := range files {
		diff := diffs[file.Path]
		rows[i] = fileRow{file, diff, i < openDiffs && diff != nil && len(diff.Lines) <= openDiffLines}
	}
	return rows, nil
}

func (x *Excerpt) chapters() []chapter {
	if x == nil {
		return nil
	}
	var chapters []chapter
	for i, s := range slices.Concat(x.head, x.tail) {
		switch {
		case i == len(x.head) && x.skipped > 0:
			title := fmt.Sprintf("Cycle %d", s.Cycle) + when(s.Kind != journal.KindCycleStarted, ", its end")
			chapters = append(chapters, chapter{Title: title, Skipped: x.skipped})
		case s.Kind == journal.KindCycleStarted:
			chapters = append(chapters, chapter{Title: fmt.Sprintf("Cycle %d", s.Cycle)})
		case i == 0:
			chapters = append(chapters, chapter{Title: "Start"})
		}
		open := &chapters[len(chapters)-1]
		open.Steps = append(open.Steps, s)
	}
	return chapters
}
