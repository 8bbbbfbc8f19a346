# Reports RSpec's results to Assay as lines of JSON, and runs the canaries after the last example.
# It requires no library: the project may pin another version of json, or test that none is loaded.
if ENV["ASSAY_PLAN"]
  plan = File.read(ENV.delete("ASSAY_PLAN"))
  ENV["SPEC_OPTS"] = ENV["SPEC_OPTS"].to_s.sub(/ ?--require (?:'[^']*'|\S+)\z/, "")
  events = File.open(File.join(__dir__, "events"), "ab")
  events.sync = true
  root = Dir.pwd
  process = Process.pid
  ids = {}.compare_by_identity

  json = lambda do |value|
    case value
    when Hash then "{#{value.map { |key, inner| "#{json[key.to_s]}:#{json[inner]}" }.join(",")}}"
    when Array then "[#{value.map(&json).join(",")}]"
    when String
      text = value.dup.force_encoding("UTF-8").scrub
      "\"#{text.gsub(/["\\\x00-\x1f]/) { |character| format("\\u%04x", character.ord) }}\""
    else value.to_s
    end
  end
  emit = ->(event) { events.write("#{json[event]}\n") if Process.pid == process }
  relative = ->(path) { File.expand_path(path, root).delete_prefix("#{root}/") }

  # An example with no title gets one only as it runs, from its matcher, so it goes by its place in its group.
  identify = lambda do |example|
    file = relative[example.metadata[:rerun_file_path]]
    group = example.example_group
    untitled = ->(other) { other.metadata[:description_args].join.empty? }
    title = example.metadata[:description_args].join(" ")
    title = "(example #{group.examples.select(&untitled).index(example).to_i + 1})" if untitled[example]
    titles = [*group.parent_groups.reverse.map(&:description), title].reject(&:empty?)
    line = relative[example.metadata[:file_path]] == file ? example.metadata[:line_number] : 0
    { type: "Result", id: "#{file}::#{titles.join(" > ").gsub("#{root}/", "")}", file: file, line: line }
  end
  result = ->(example, status, detail = "") { (ids[example] ||= identify[example]).merge(status: status, detail: detail) }

  outcome = lambda do |example|
    run = example.execution_result
    case run.status
    when :passed then ["passed"]
    when :pending then [run.pending_exception ? "expected_failure" : "skipped", run.pending_message.to_s]
    else
      error = run.exception
      kind = error.class.name.to_s.start_with?("RSpec::") ? "" : "#{error.class}: "
      ["failed", "#{kind}#{error&.message}".strip[0, 2000]]
    end
  end

  # Each goes through the project's hooks like any example, but no reporter hears of it.
  canaries = lambda do
    { "an example" => proc { raise "this example must fail" }, "expect" => proc { expect(1).to eq(2) } }.each do |name, body|
      group = RSpec::Core::ExampleGroup.describe("a check of the run")
      example = group.example("fails", &body)
      example.run(group.new, RSpec::Core::NullReporter)
      status = outcome[example].first
      next unless %w[passed failed].include?(status)

      emit[{ type: "Canary", name: name, of: name == "expect" ? "assertion" : "runner", passed: status == "passed" }]
    end
  end

  RSpec::Core::Reporter.prepend(Module.new do
    define_method(:example_finished) do |example|
      emit[result[example, *outcome[example]]] if ids.key?(example)
      super(example)
    end

    define_method(:notify_non_example_exception) do |error, context|
      named = context[/while loading (.+)\.\z/, 1] || context[/\AWhile loading (.+) a `/, 1]
      file = named&.end_with?("_spec.rb") ? relative[named] : "."
      emit[{ type: "Broken", file: file, detail: "#{error.class}: #{error.message}".gsub("#{root}/", "")[0, 2000] }]
      emit[{ type: "Broken", file: ".", detail: "no example runs while #{file} does not load" }] if file != "."
      super(error, context)
    end
  end)

  RSpec::Core::Runner.prepend(Module.new do
    define_method(:persist_example_statuses) {}
    private :persist_example_statuses
  end)

  has_run = false # a project may start RSpec again inside an example
  RSpec::Core::Configuration.prepend(Module.new do
    define_method(:with_suite_hooks) do |&examples|
      return super(&examples) if has_run

      has_run = true
      force(fail_fast: false)
      groups = RSpec.world.example_groups.flat_map(&:descendants)
      chosen = groups.flat_map(&:filtered_examples)
      emit[{ type: "Planned", tests: chosen.map { |example| result[example, "not_run"] } }]
      (groups.flat_map(&:examples) - chosen).each do |example|
        emit[result[example, "skipped", "a filter or a focused example leaves it out"]]
      end
      super() do
        examples.call.tap do
          canaries.call if plan.include?('"check_rigging": true')
          emit[{ type: "Left", file: "." }]
        end
      end
    end
  end)

  emit[{ type: "Entered", file: "." }]
  emit[{ type: "Broken", file: ".", detail: "" }] if RSpec.world.non_example_failure
end
