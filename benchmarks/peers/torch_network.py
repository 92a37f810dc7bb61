"""Time hmmocr's network in eager PyTorch. versus_torch.py runs it, with the shapes as JSON."""

import json
import sys
from pathlib import Path

import torch
from torch import nn

sys.path.insert(0, str(Path(__file__).parents[1]))
from measuring import median_s


class Block(nn.Module):
    def __init__(self, n_inputs, window, channels, residual, dropout):
        super().__init__()
        columns, rows, column_stride, row_stride, dilation = window
        padding = dilation * ((columns - 1) // 2), (rows - 1) // 2
        shape = (columns, rows), (column_stride, row_stride), padding, (dilation, 1)
        self.convolution = nn.Conv2d(n_inputs // (columns * rows), channels, *shape, bias=False)
        self.norm, self.residual = nn.BatchNorm2d(channels), residual
        self.dropout = nn.Dropout(0.15) if dropout else nn.Identity()

    def forward(self, x):
        if x.shape[1] != self.convolution.in_channels:  # the rows become channels
            x = x.permute(0, 2, 3, 1).flatten(2).unsqueeze(2).permute(0, 3, 1, 2)
        out = self.dropout(self.norm(self.convolution(x)).relu_())
        return out + x if self.residual else out


def measure(job, layout):
    device = job["device"]
    blocks = [Block(n_inputs, *layer) for (n_inputs, _), layer in zip(job["shapes"], job["layers"], strict=False)]
    network = nn.Sequential(*blocks, nn.Conv2d(*job["shapes"][-1], 1)).to(device, memory_format=layout)
    optimiser = torch.optim.AdamW(network.parameters(), fused=True)
    batch = torch.rand(job["windows"], 1, job["window_columns"], 40).to(device, memory_format=layout)
    states = torch.randint(job["shapes"][-1][1], (len(batch), job["window_columns"] // 2, 1), device=device)

    def step():
        optimiser.zero_grad()
        loss = nn.functional.cross_entropy(network(batch), states)
        loss.backward()
        optimiser.step()
        return loss.item()

    step_s = median_s(step, 30, device)
    network.eval()
    for block in blocks:
        block.convolution, block.norm = nn.utils.fuse_conv_bn_eval(block.convolution, block.norm), nn.Identity()
    lines = torch.rand(job["lines"], 1, job["line_columns"], 40).to(memory_format=layout)
    with torch.inference_mode():
        scores = torch.empty_like(network(lines.to(device)), device="cpu", pin_memory=device != "cpu")
        read = (lambda: network(lines)) if device == "cpu" else lambda: scores.copy_(network(lines.to(device)))
        return step_s, median_s(read, 100, device) / len(lines)


torch.set_num_threads(1)
torch.backends.cudnn.benchmark = True
times = [measure(json.loads(sys.argv[1]), layout) for layout in (torch.contiguous_format, torch.channels_last)]
print(json.dumps([min(own) for own in zip(*times, strict=True)]))
