/* What each command does with its inputs. */
#include "src/cli/cli.h"

#include <stdlib.h>

struct stillpoint_result compile_input(struct invocation *invocation, struct input *input) {
  input_array alone = {input, 1, 1};
  const struct stillpoint_source *source = &input->source;
  if (input->kind == INPUT_BINARY)
    fail(EXIT_BAD_INPUT, "%s holds machine code; only run, build and maps take that", source->name);
  struct stillpoint_result result, located = {0};
  blame_crashes_on(source->name);
  bool succeeded =
      stillpoint_compile(source->name, source->data, source->size, &invocation->options, &result);
  if (!succeeded && add_positions_to_c(invocation, &alone))
    check_result(invocation->arena, &located,
                 stillpoint_compile(source->name, source->data, source->size, &invocation->options,
                                    &located),
                 &alone);
  blame_crashes_on(NULL);
  check_result(invocation->arena, &result, succeeded, &alone);
  return result;
}

static struct stillpoint_result show_maps(const struct invocation *invocation,
                                          const input_array *inputs) {
  const struct stillpoint_source *source = &inputs->at[0].source;
  struct stillpoint_result result;
  blame_crashes_on(source->name);
  bool succeeded =
      stillpoint_show_maps(source->name, source->data, source->size, invocation->view, &result);
  blame_crashes_on(NULL);
  check_result(invocation->arena, &result, succeeded, inputs);
  return result;
}

int run_command(struct invocation *invocation) {
  invocation->options.executable |=
      invocation->command == COMMAND_BUILD || invocation->command == COMMAND_RUN;
  input_array inputs = read_inputs(invocation);
  if (invocation->command == COMMAND_RUN)
    run_program(invocation, &inputs);
  if (invocation->command == COMMAND_BUILD) {
    struct bytes program = link_program(invocation, &inputs);
    write_depfile(invocation);
    write_file(invocation->arena, invocation->output, program.at, program.count, true);
    return EXIT_SUCCESS;
  }
  invocation->options.exits_next = !FREES_EVERYTHING;
  struct stillpoint_result result = invocation->command == COMMAND_MAPS
                                        ? show_maps(invocation, &inputs)
                                        : compile_input(invocation, &inputs.at[0]);
  write_depfile(invocation);
  if (invocation->output)
    write_file(invocation->arena, invocation->output, result.data, result.size, false);
  stillpoint_result_free(&result);
  return EXIT_SUCCESS;
}
