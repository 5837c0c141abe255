// Package view words a run for people: its status, its activity, its transcript and its reports.
//
// Everything here is a function of the journal, and of the time that the caller passes in.
// What an agent or a user wrote stays text in every form: it cannot steer a terminal, become
// Markdown or HTML, or run in a shell. Files give times in UTC.
package view
