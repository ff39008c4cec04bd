// What the page reads of the API. `openapi.yaml` has the whole.

declare namespace Api {
  type Cell = number | string;
  type PerTarget<T> = T | (T | null)[];
  /** West, south, east and north. */
  type Box = [number, number, number, number];

  interface Request {
    path: string;
    body?: object;
    fileName?: string;
  }
  interface Warning {
    code: string;
    detail: string;
    rows?: number[];
  }
  interface Stored {
    id: string;
    name: string | null;
    created_at: string;
    warnings: Warning[];
  }
  interface Lists {
    models: Model;
    datasets: Dataset;
    jobs: Job;
  }

  interface Job {
    id: string;
    status: string;
    progress: number;
    operation: string;
    created_at: string;
    error?: { detail: string };
  }
  interface ColumnSummary {
    name: string;
    type: "number" | "time" | "text";
    missing: number;
    censored: number;
    min: Cell | null;
    max: Cell | null;
  }
  interface Dataset extends Stored {
    crs: string | null;
    row_count: number;
    columns: ColumnSummary[];
    inline: boolean;
    raster?: { shape: number[] };
    features?: { coordinates?: string[]; polygons?: string; id?: string };
  }

  interface Kernel {
    type: string;
    terms?: Kernel[];
    inputs?: string[];
    period?: number;
    parameters?: object;
  }
  type Condition = Cell | boolean | (Cell | boolean)[] | { min?: Cell; max?: Cell };
  interface Spec {
    dataset: string;
    inputs: string[];
    target: string | string[];
    categorical?: string[];
    crs?: string;
    where?: Record<string, Condition>;
    kernel: Kernel;
    floor?: PerTarget<number>;
    censoring?: object;
    noise: { variance?: number; covariance?: number[][]; varies?: boolean };
    mean: { type: string; degree?: number; covariates?: string[]; rasters?: Record<string, string> };
    transform?: { type: string; lambda?: PerTarget<number> };
    likelihood?: {
      type: string;
      positive?: PerTarget<string>;
      trials_column?: PerTarget<string>;
      exposure_column?: PerTarget<string>;
    };
  }
  interface Model extends Stored {
    spec: Spec;
    parent?: string;
    solver: string;
    rows_used: number;
    log_likelihood: number;
    length_unit?: string;
    sill?: number;
    practical_range?: number;
    reasons?: string[];
    coefficients: { name: string; value: number; standard_error: number }[];
    approximation?: { mean_error: number; sd_error: number };
  }

  type Values = (number | null)[];
  interface Estimates {
    grid: { shape: number[]; bounds: Box };
    mean: Values;
    sd: Values;
    quantiles: Values[];
    exceedance: Values[];
    draws: Values[];
  }
  interface Suggestions {
    points: Cell[][];
    gain: number[];
    index: number[];
  }
  interface Scores {
    rmse: number;
    mae: number;
    crps: number;
    coverage_95: number;
    brier?: number;
  }
  interface Validation {
    method: string;
    refitted: boolean;
    observed: Values;
    mean: Values;
    scores: Scores;
    outliers: number[];
    calibration: { level: number; coverage: number }[];
    baselines: Record<string, { rmse: number }>;
    carried?: Record<string, Values>;
  }
  interface Compared {
    id: string;
    refitted: boolean;
    bic: number;
    scores: Scores;
  }
}

declare var trustedTypes:
  { createPolicy(name: string, rules: { createHTML(text: string): string | null }): void } | undefined;
