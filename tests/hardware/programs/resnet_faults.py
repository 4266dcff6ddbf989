"""Trains a ResNet with the named fault for that many steps. Prints its own time for a step."""

import gc
import sys
import time

import torch
import torchvision

fault = sys.argv[1]
STEPS = int(sys.argv[2])
WARM_UP = 5


class Images(torch.utils.data.Dataset):
    def __len__(self):
        return 64 * STEPS

    def __getitem__(self, index):
        if fault == "loader":
            work(0.0006)
        return SAMPLE, index % 10


def work(seconds):
    end = time.perf_counter() + seconds
    while time.perf_counter() < end:  # host
        pass


def log_gradient_norms(model):
    return [p.grad.norm().item() for p in model.parameters()]  # item


SAMPLE = torch.randn(3, 224, 224)
model = torchvision.models.resnet50(num_classes=10).cuda()
optimiser = torch.optim.SGD(model.parameters(), lr=1e-4)
workers = 0 if fault == "loader" else 4
loader = torch.utils.data.DataLoader(
    Images(), batch_size=64, num_workers=workers, pin_memory=fault != "pageable"
)
for step, (x, y) in enumerate(loader):
    if step == WARM_UP:
        torch.cuda.synchronize()
        start = time.perf_counter()
    optimiser.zero_grad()
    x, y = x.cuda(non_blocking=True), y.cuda(non_blocking=True)  # pageable
    loss = torch.nn.functional.cross_entropy(model(x), y)  # forward
    loss.backward()
    if fault == "item":
        log_gradient_norms(model)
    if fault == "checkpoint" and step % 10 == 9:
        torch.save(model.state_dict(), "checkpoint.pt")  # checkpoint
    if fault == "collect" and step % 5 == 4:
        gc.collect()  # collect
    if fault == "host":
        work(0.03)
    optimiser.step()
torch.cuda.synchronize()
print(f"{fault}: {(time.perf_counter() - start) / (STEPS - WARM_UP) * 1e3:.2f} ms a step")
