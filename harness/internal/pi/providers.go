package pi

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"example.com/runhost/harness"
	"example.com/runhost/protocol"
)

// configVariables tell Pi where its files are and how to behave. None is a credential.
var configVariables = []string{"PI_CODING_AGENT_DIR", "PI_PACKAGE_DIR", "PI_OFFLINE", "PI_CACHE_RETENTION"}

// keyVariables holds what Pi reads for each of its built-in providers, the usual key first.
var keyVariables = map[string][]string{
	"amazon-bedrock":                {"AWS_BEARER_TOKEN_BEDROCK", "AWS_REGION", "AWS_DEFAULT_REGION"},
	"ant-ling":                      {"ANT_LING_API_KEY"},
	"anthropic":                     {"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"},
	"azure":                         {"AZURE_OPENAI_API_KEY", "AZURE_OPENAI_*"},
	"baseten":                       {"BASETEN_API_KEY"},
	"cerebras":                      {"CEREBRAS_API_KEY"},
	"cloudflare-ai-gateway":         {"CLOUDFLARE_API_KEY", "CLOUDFLARE_ACCOUNT_ID", "CLOUDFLARE_GATEWAY_ID"},
	"cloudflare-workers-ai":         {"CLOUDFLARE_API_KEY", "CLOUDFLARE_ACCOUNT_ID"},
	"deepseek":                      {"DEEPSEEK_API_KEY"},
	"fireworks":                     {"FIREWORKS_API_KEY"},
	"github-copilot":                {"COPILOT_GITHUB_TOKEN"},
	"google":                        {"GEMINI_API_KEY"},
	"google-vertex":                 {"GOOGLE_CLOUD_API_KEY", "GOOGLE_CLOUD_PROJECT", "GCLOUD_PROJECT", "GOOGLE_CLOUD_LOCATION"},
	"groq":                          {"GROQ_API_KEY"},
	"huggingface":                   {"HF_TOKEN"},
	"kimi-coding":                   {"KIMI_API_KEY"},
	"meta":                          {"META_API_KEY"},
	"minimax":                       {"MINIMAX_API_KEY"},
	"minimax-cn":                    {"MINIMAX_CN_API_KEY"},
	"mistral":                       {"MISTRAL_API_KEY"},
	"moonshotai":                    {"MOONSHOT_API_KEY"},
	"moonshotai-cn":                 {"MOONSHOT_API_KEY"},
	"nvidia":                        {"NVIDIA_API_KEY"},
	"openai":                        {"OPENAI_API_KEY"},
	"opencode":                      {"OPENCODE_API_KEY"},
	"opencode-go":                   {"OPENCODE_API_KEY"},
	"openrouter":                    {"OPENROUTER_API_KEY"},
	"qwen-token-plan":               {"QWEN_TOKEN_PLAN_TEAM_API_KEY", "QWEN_TOKEN_PLAN_API_KEY"},
	"qwen-token-plan-cn":            {"QWEN_TOKEN_PLAN_TEAM_CN_API_KEY", "QWEN_TOKEN_PLAN_CN_API_KEY"},
	"qwen-token-plan-individual":    {"QWEN_TOKEN_PLAN_INDIVIDUAL_API_KEY", "QWEN_TOKEN_PLAN_API_KEY"},
	"qwen-token-plan-individual-cn": {"QWEN_TOKEN_PLAN_INDIVIDUAL_CN_API_KEY", "QWEN_TOKEN_PLAN_CN_API_KEY"},
	"radius":                        {"RADIUS_API_KEY"},
	"together":                      {"TOGETHER_API_KEY"},
	"typesafe":                      {"TYPESAFE_API_KEY"},
	"vercel-ai-gateway":             {"AI_GATEWAY_API_KEY"},
	"xai":                           {"XAI_API_KEY"},
	"xiaomi":                        {"XIAOMI_API_KEY"},
	"xiaomi-token-plan-ams":         {"XIAOMI_TOKEN_PLAN_AMS_API_KEY"},
	"xiaomi-token-plan-cn":          {"XIAOMI_TOKEN_PLAN_CN_API_KEY"},
	"xiaomi-token-plan-sgp":         {"XIAOMI_TOKEN_PLAN_SGP_API_KEY"},
	"zai":                           {"ZAI_API_KEY"},
	"zai-coding-cn":                 {"ZAI_CODING_CN_API_KEY"},
}

// accountVariables open a whole cloud account, so they are passed only when their provider is named.
var accountVariables = map[string][]string{
	"amazon-bedrock": {"AWS_*"},
	"google-vertex":  {"GOOGLE_APPLICATION_CREDENTIALS"},
}

// variables returns the names that Pi needs for a provider, or to choose one if that is empty.
func variables(provider string) []string {
	if provider == "" {
		return slices.Concat(append(slices.Collect(maps.Values(keyVariables)), configVariables)...)
	}
	return slices.Concat(configVariables, keyVariables[provider], accountVariables[provider])
}

// providerHosts holds those of the usual providers. A strict sandbox reaches any other once it is named.
var providerHosts = map[string][]string{
	"anthropic":  {"api.anthropic.com"},
	"deepseek":   {"api.deepseek.com"},
	"google":     {"generativelanguage.googleapis.com"},
	"groq":       {"api.groq.com"},
	"mistral":    {"api.mistral.ai"},
	"openai":     {"api.openai.com"},
	"openrouter": {"openrouter.ai"},
	"xai":        {"api.x.ai"},
	planProvider: {"chatgpt.com", "auth.openai.com"},
}

func needsOf(c protocol.Candidate) *harness.Needs {
	provider, _, _ := strings.Cut(cmp.Or(c.Provider, c.Model), "/")
	return &harness.Needs{
		State: []harness.Folder{{
			Variable: "PI_CODING_AGENT_DIR", Usual: ".pi/agent",
			Settings: []string{"settings.json", "models.json", "mcp.json", "extensions", "skills", "AGENTS.md"},
		}},
		Hosts: providerHosts[provider],
	}
}
