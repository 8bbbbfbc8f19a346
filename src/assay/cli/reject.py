from assay.cli.answer import answer_command
from assay.tasks.approve import reject

command = answer_command("reject", reject, "Stop a waiting or refused case (a person's command).")
