"""Trains a Transformers model with the fault that its argument names. Prints its own time for a step."""

import sys
import time

import torch
import transformers

fault = sys.argv[1]
STEPS = 35
WARM_UP = 5
BATCH = 8


class Texts(torch.utils.data.Dataset):
    def __len__(self):
        return BATCH * STEPS

    def __getitem__(self, index):
        if fault == "loader":
            time.sleep(0.008)  # host
        return torch.randint(8192, (512,))


def has_overflowed(model):
    return any(not p.grad.isfinite().all() for p in model.parameters())  # item


config = transformers.GPT2Config(n_layer=6, vocab_size=8192, bos_token_id=0, eos_token_id=0)
with torch.device("cuda"):
    model = transformers.GPT2LMHeadModel(config)
optimiser = torch.optim.AdamW(model.parameters(), lr=1e-5)
loader = torch.utils.data.DataLoader(Texts(), batch_size=BATCH, pin_memory=True)
for step, tokens in enumerate(loader):
    if step == WARM_UP:
        torch.cuda.synchronize()
        start = time.perf_counter()
    tokens = tokens.cuda(non_blocking=True)
    loss = model(input_ids=tokens, labels=tokens).loss  # forward
    loss.backward()
    if fault != "item" or not has_overflowed(model):
        optimiser.step()
    optimiser.zero_grad()
    if fault == "checkpoint" and step % 10 == 9:
        model.save_pretrained("checkpoint")  # checkpoint
torch.cuda.synchronize()
print(f"{fault}: {(time.perf_counter() - start) / (STEPS - WARM_UP) * 1e3:.2f} ms a step")
